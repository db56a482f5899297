#include "proxy/connection/relay.h"

namespace tenantry {
namespace {

/// A connection's share of a turn, after which the others on its thread get theirs.
constexpr int rounds_per_turn = 4;
/// Enough for the fields ahead of the records, when the records can be spliced.
constexpr size_t head_read = 1024;

}  // namespace

Relay::Progress Relay::run(const bool& broker_ready) {
  for (int round = 0; round < rounds_per_turn; ++round) {
    if (client_.congested()) client_.flush();
    if (broker_.congested()) broker_.flush();
    bool moved = broker_ready && advance(Peer::broker);
    moved |= !stopped_ && advance(Peer::client);
    if (stopped_) return Progress::none;
    if (!moved) {
      choose_low_water(Peer::client);
      if (broker_ready) choose_low_water(Peer::broker);
      return round == 0 ? Progress::none : Progress::some;
    }
  }
  return Progress::unfinished;
}

void Relay::add_early_bytes(std::string_view bytes) {
  requests_.input.append(bytes);
  requests_.unfed = !requests_.input.empty();
}

bool Relay::is_within_request() const {
  return !has_work(Peer::client) && (!requests_.input.empty() || session_.frame_left(Peer::client) > 0);
}

size_t Relay::backlog_bytes() const {
  return client_.copied_bytes() + broker_.copied_bytes() + requests_.input.size() + replies_.input.size();
}

/// False if nothing could be done.
bool Relay::advance(Peer from) {
  Flow& flow = flow_of(from);
  // Each side pauses the other when it is slow. The client pauses itself too, as the proxy answers some
  // requests.
  if (flow.paused || client_.congested() || target_of(from).congested()) return false;
  if (from == Peer::client && low_water::window_is_full(session_.replies_awaited())) return false;
  if (flow.unfed) return feed(from, {});
  Channel& source = source_of(from);
  if (from == Peer::client) {
    if (requests_may_gather()) return false;
    // What gathered came without a wake-up.
    if (std::exchange(flow.gathering, false)) source.notify(true, false, false);
  }
  if (!source.readable()) return false;
  const size_t passable = session_.passable(from);
  if (passable >= (flow.spliced ? 1 : low_water::worth_splicing) && flow.input.empty() && splice(from))
    return true;

  const bool head_only = flow.spliced && passable == 0;
  const std::string_view fresh = source.read(buffers_.input(), head_only ? head_read : read_size());
  if (fresh.size() >= head_read) flow.spliced = false;
  if (fresh.empty()) return source.readable();
  flow.last_read = fresh.size();
  feed(from, fresh);
  // The timer frees replies that are ahead of a write which the broker sits on.
  if (from == Peer::broker && replies_may_gather() && !std::exchange(flow.gathering, true))
    owner_.on_replies_held(low_water::longest_reply_delay);
  return true;
}

size_t Relay::read_size() {
  if (!buffers_.has_slow_peers) return Channel::buffer_size;
  const MemoryUse& use = host_.account().backlog;
  const bool has_room = backlog_budget.allows(2 * use.by_home.load(std::memory_order_relaxed),
                                              2 * use.by_all.load(std::memory_order_relaxed));
  return has_room ? Channel::buffer_size : small_read;
}

bool Relay::splice(Peer from) {
  const std::optional<size_t> moved = target_of(from).splice_from(source_of(from), session_.passable(from),
                                                                  session_.passable_ends_frame(from));
  if (!moved) return false;
  flow_of(from).spliced = true;
  session_.passed(from, *moved);
  if (session_.passable(from) == 0) feed(from, {});
  return true;
}

/// False if the session could do nothing.
bool Relay::feed(Peer from, std::string_view fresh) {
  Flow& flow = flow_of(from);
  const std::optional<std::string_view> given = flow.input.join(fresh);
  if (!given) return true;
  std::string_view input = *given;
  const auto to_client = buffers_.to_client.lease();
  const auto to_broker = buffers_.to_broker.lease();
  const size_t awaited = session_.replies_awaited();
  Step next = session_.feed(from, input, {*to_client, *to_broker});
  int frames = 0;
  while (std::holds_alternative<step::Again>(next) && ++frames < low_water::frames_per_read &&
         !input.empty()) {
    next = session_.feed(from, input, {*to_client, *to_broker});
  }
  distance_.note(awaited, session_.replies_awaited(), host_.now());

  // Part of a frame is of no use to the peer yet, so the kernel may wait to fill its packets.
  const bool more = frames == 0 && session_.frame_left(from) > 0;
  if (!to_broker->empty()) broker_.write(*to_broker, more);
  if (!to_client->empty()) client_.write(*to_client, more);

  const auto* need = std::get_if<step::NeedBytes>(&next);
  const bool is_done = std::holds_alternative<step::Again>(next);
  const bool progressed = frames > 0 || input.size() != given->size() || need != nullptr;
  flow.unfed = need == nullptr && !(input.empty() && is_done);
  flow.input.keep(input, need != nullptr ? std::optional(need->total) : std::nullopt);

  const bool needed_room = std::exchange(flow.needs_room, std::holds_alternative<step::NeedRoom>(next));
  if (need == nullptr && !is_done) {
    owner_.on_step(from, std::move(next));
  } else if (needed_room) {
    owner_.on_step(from, step::Again{});
  }
  return progressed;
}

bool Relay::requests_may_gather() {
  if (!low_water::broker_has_enough(session_.replies_awaited(), requests_.last_read)) return false;
  // A spliced frame is begun by the read that ends the one before, so it must be able to wait half-way.
  const bool between_frames = requests_.input.empty() && session_.frame_left(Peer::client) == 0;
  return (between_frames || requests_.spliced) && broker_is_near();
}

bool Relay::replies_may_gather() {
  return low_water::replies_may_gather(session_.replies_awaited(), session_.in_flight().writes()) &&
         broker_is_near();
}

void Relay::choose_low_water(Peer from) {
  Flow& flow = flow_of(from);
  if (from == Peer::client) {
    flow.gathering = low_water::window_is_full(session_.replies_awaited()) || requests_may_gather();
    if (flow.gathering) return client_.set_low_water(low_water::for_gathered_requests(flow.spliced));
  }
  const bool is_copied_reply =
      from == Peer::broker && !flow.spliced && session_.passable(from) < low_water::worth_splicing;
  source_of(from).set_low_water(low_water::for_frame(session_.frame_left(from), is_copied_reply,
                                                     flow.gathering && replies_may_gather()));
}

}  // namespace tenantry
