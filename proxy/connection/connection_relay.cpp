// Moves bytes between a connection's sockets and its conversation.
#include <algorithm>

#include "proxy/connection/connection.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// A connection's share of a turn, after which the others on its thread get theirs.
constexpr int rounds_per_turn = 4;
constexpr int frames_per_round = 32;
/// Below this, two more system calls cost more than two copies.
constexpr size_t worth_splicing = size_t{32} << 10U;
/// Enough for the fields ahead of the records, when the records can be spliced.
constexpr size_t head_read = 1024;
/// More would save few wake-ups, and delay a large frame by the time that this takes to arrive.
constexpr size_t most_per_wake_up = size_t{512} << 10U;
/// A few large requests. Past this, each packet wakes the thread again until the socket is full.
constexpr size_t most_gathered = size_t{4} << 20U;
/// What a connection reads at once while slow peers hold much memory, and may keep without asking.
constexpr size_t small_read = size_t{16} << 10U;
/// More than small reads can leave a connection with, unless its requests are made to have large refusals.
constexpr size_t most_backlog_over_budget = size_t{192} << 10U;
constexpr auto room_retry = 10ms;
/// The proxy relays at least this much while a broker serves one request.
constexpr size_t bytes_per_request_time = size_t{16} << 10U;
/// Some eight replies to writes, and never more than `many_writes` of them come to.
constexpr size_t replies_worth_waking = 512;
constexpr size_t many_writes = 32;
constexpr auto longest_reply_delay = 5ms;

Peer other(Peer peer) {
  return peer == Peer::client ? Peer::broker : Peer::client;
}

}  // namespace

void Connection::relay() {
  for (int round = 0; round < rounds_per_turn; ++round) {
    if (client_.congested()) client_.flush();
    if (link_.channel.congested()) link_.channel.flush();
    bool moved = link_.ready() && advance(replies_);
    moved |= phase_ == Phase::serving && advance(requests_);
    if (phase_ != Phase::serving) return;
    if (!moved) {
      choose_low_water(requests_);
      if (link_.ready()) choose_low_water(replies_);
      return;
    }
    active_at_ = now();
  }
  if (std::exchange(turn_booked_, true)) return;
  worker().defer(id_, [](Connection& connection) {
    connection.turn_booked_ = false;
    connection.run();
  });
}

/// Requests are taken again only once a whole read has room, and not one for each reply.
bool Connection::window_is_full() const {
  return session_.replies_awaited() > ClientSession::max_pending - frames_per_round;
}

/// A broker takes one request of a connection at a time. While it has enough waiting to outlast the next
/// read, later ones lose nothing by gathering in the client's socket, and then cross in one read and one
/// write. Over a longer round trip the broker would run dry.
bool Connection::lets_requests_gather() {
  const size_t enough = 2 + requests_.last_read / bytes_per_request_time;
  if (session_.replies_awaited() < enough) return false;
  // A spliced frame is begun by the read that ends the one before, so it must be able to wait half-way.
  const bool between_frames = !requests_.has_carry() && session_.frame_left(Peer::client) == 0;
  return (between_frames || requests_.spliced) && link_.channel.is_near();
}

bool Connection::has_many_writes_out() const {
  return session_.writes_awaited() >= many_writes && session_.writes_awaited() == session_.replies_awaited();
}

/// A write that queued behind dozens loses little if its reply waits for the next few. The timer frees those
/// that are ahead of a write which the broker sits on.
void Connection::let_replies_gather() {
  if (std::exchange(replies_.gathering, true)) return;
  worker().call_at(now() + longest_reply_delay, id_, [](Connection& connection) {
    connection.replies_.gathering = false;
    connection.run();
  });
}

/// A wake-up costs more than the system call that prevents it.
void Connection::choose_low_water(Flow& flow) {
  const size_t due = session_.frame_left(flow.from);
  size_t mark = 1;
  if (flow.from == Peer::client) flow.gathering = window_is_full() || lets_requests_gather();
  if (flow.from == Peer::client && flow.gathering) {
    mark = flow.spliced ? most_gathered : Channel::buffer_size;
  } else if (due >= 2 * worth_splicing) {
    mark = std::min(due, most_per_wake_up);
  } else if (flow.gathering && has_many_writes_out()) {
    mark = replies_worth_waking;
  }
  channel_of(flow.from).set_low_water(mark);
}

/// False if nothing could be done.
bool Connection::advance(Flow& flow) {
  // Each side pauses the other when it is slow. The client pauses itself too, as the proxy answers some
  // requests.
  if (flow.waiting || client_.congested() || channel_of(other(flow.from)).congested()) return false;
  if (flow.from == Peer::client && window_is_full()) return false;
  if (flow.unfed) return feed(flow, {});
  Channel& source = channel_of(flow.from);
  if (flow.from == Peer::client) {
    if (lets_requests_gather()) return false;
    // What gathered came without a wake-up.
    if (std::exchange(flow.gathering, false)) source.notify(true, false, false);
  }
  if (!source.readable()) return false;
  const size_t passable = session_.passable(flow.from);
  if (passable >= (flow.spliced ? 1 : worth_splicing) && !flow.has_carry() && splice(flow)) return true;

  const bool head_only = flow.spliced && passable == 0;
  const std::string_view fresh = source.read(worker().buffer(), head_only ? head_read : read_size());
  if (fresh.size() >= head_read) flow.spliced = false;
  if (!fresh.empty()) {
    flow.last_read = fresh.size();
    feed(flow, fresh);
    if (flow.from == Peer::broker && has_many_writes_out()) let_replies_gather();
  }
  return !fresh.empty() || source.readable();
}

size_t Connection::read_size() {
  const MemoryUse& use = account().backlog;
  return backlog_budget.allows(2 * use.by_home.load(std::memory_order_relaxed),
                               2 * use.by_all.load(std::memory_order_relaxed))
             ? Channel::buffer_size
             : small_read;
}

void Connection::count_backlog() {
  const size_t held =
      client_.copied_bytes() + link_.channel.copied_bytes() + requests_.carry.size() + replies_.carry.size();
  const size_t bytes = held - held % small_read;
  if (bytes == backlog_.size()) return;
  if (backlog_.size() == 0) backlog_ = account().reserve(&HomeAccount::backlog);
  if (bytes <= most_backlog_over_budget) return backlog_.resize(bytes);
  if (!backlog_.try_resize(bytes, backlog_budget))
    close("there is no room for what it has not read (slow peers' backlog)");
}

bool Connection::splice(Flow& flow) {
  const std::optional<size_t> moved = channel_of(other(flow.from))
                                          .splice_from(channel_of(flow.from), session_.passable(flow.from),
                                                       session_.passable_ends_frame(flow.from));
  if (!moved) return false;
  flow.spliced = true;
  session_.passed(flow.from, *moved);
  if (session_.passable(flow.from) == 0) feed(flow, {});
  return true;
}

/// False if the conversation could do nothing.
bool Connection::feed(Flow& flow, std::string_view fresh) {
  const bool carried = flow.has_carry();
  if (carried) {
    flow.carry += fresh;
    if (flow.carry.size() < flow.wanted) return true;
  }
  std::string_view input = carried ? std::string_view(flow.carry).substr(flow.carry_used) : fresh;
  const size_t given = input.size();
  const auto to_client = worker().to_client.lease();
  const auto to_broker = worker().to_broker.lease();
  Step next = session_.feed(flow.from, input, {*to_client, *to_broker});
  int frames = 0;
  while (std::holds_alternative<step::Again>(next) && ++frames < frames_per_round && !input.empty()) {
    next = session_.feed(flow.from, input, {*to_client, *to_broker});
  }

  // Part of a frame is of no use to the peer yet, so the kernel may wait to fill its packets.
  const bool more = frames == 0 && session_.frame_left(flow.from) > 0;
  if (!to_broker->empty()) link_.channel.write(*to_broker, more);
  if (!to_client->empty()) client_.write(*to_client, more);

  const auto* need = std::get_if<step::NeedBytes>(&next);
  flow.wanted = need != nullptr ? need->total : 0;
  flow.unfed = need == nullptr && !(input.empty() && std::holds_alternative<step::Again>(next));
  if (input.empty()) {
    flow.carry = std::string();
    flow.carry.shrink_to_fit();
    flow.carry_used = 0;
  } else if (!carried || (need != nullptr && input.size() != flow.carry.size())) {
    flow.carry = std::string(input);
    flow.carry_used = 0;
  } else {
    flow.carry_used = flow.carry.size() - input.size();
  }

  const bool progressed = frames > 0 || input.size() != given || need != nullptr;
  if (flow.room_wanted_since || (need == nullptr && !std::holds_alternative<step::Again>(next)))
    obey(flow, std::move(next));
  return progressed;
}

void Connection::obey(Flow& flow, Step next) {
  if (!std::holds_alternative<step::NeedRoom>(next)) {
    flow.room_wanted_since.reset();
  } else {
    if (!flow.room_wanted_since) flow.room_wanted_since = now();
    wait_until(flow, now() + room_retry);
  }

  if (const auto* blocked = std::get_if<step::Blocked>(&next); blocked != nullptr && blocked->until) {
    wait_until(flow, *blocked->until);
  } else if (std::holds_alternative<step::Yield>(next)) {
    start_waiting(flow);
    worker().defer(id_, [from = flow.from](Connection& connection) { connection.resume(from); });
  } else if (auto* end = std::get_if<step::Close>(&next)) {
    close(end->reason);
  } else if (auto* work = std::get_if<step::Work>(&next)) {
    start_job(flow, std::move(*work));
  } else if (const Lookup* lookup = std::get_if<Lookup>(&next)) {
    look_up(flow, *lookup);
  }
}

void Connection::start_job(Flow& flow, step::Work work) {
  using enum step::Work::Kind;
  JobPools& pools = worker().services().pools;
  JobPool& pool = work.kind == login ? pools.logins : work.kind == jwt ? pools.issuer : pools.mapping;
  const auto run = [job = std::move(work.run), &owner = worker(), id = id_, from = flow.from] {
    try {
      job();
      owner.post(id, [from](Connection& connection) { connection.resume(from); });
    } catch (...) {
      owner.post(id, [fault = std::current_exception()](Connection& /*connection*/) {
        std::rethrow_exception(fault);
      });
    }
  };
  if (!pool.submit(queue_key(), {run, presence()})) return wait_until(flow, now() + room_retry);
  start_waiting(flow);
}

void Connection::look_up(Flow& flow, const Lookup& lookup) {
  start_waiting(flow);
  start_lookup(origin(link_.broker_id()), lookup,
               [&owner = worker(), id = id_, from = flow.from](LookupResult result) {
                 owner.post(id, [result = std::move(result), from](Connection& connection) {
                   if (!result.fault.empty()) connection.close(result.fault);
                   connection.session_.answer(from, result.answers);
                   connection.resume(from);
                 });
               });
}

void Connection::wait_until(Flow& flow, Clock::time_point when) {
  start_waiting(flow);
  worker().call_at(when, id_, [from = flow.from](Connection& connection) { connection.resume(from); });
}

void Connection::start_waiting(Flow& flow) {
  flow.waiting = true;
  flow.waiting_since = now();
}

void Connection::resume(Peer from) {
  flow_of(from).waiting = false;
  run();
}

}  // namespace tenantry
