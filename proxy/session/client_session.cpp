// What the two directions of a conversation share.
#include "proxy/session/client_session.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {
namespace {

/// A connection keeps this much without asking the budget, and then asks in steps of it.
constexpr size_t decoded_step = size_t{64} << 10U;
/// A few milliseconds of work at worst.
constexpr size_t decoded_per_turn = size_t{16} << 10U;

}  // namespace

Step ClientSession::feed(Peer from, std::string_view& input, Outputs outputs) {
  if (lent_by_ && lent_by_ != from) return step::Blocked{};
  if (decoded_in_a_row_ > decoded_per_turn) {
    decoded_in_a_row_ = 0;
    return step::Yield{};
  }
  const bool was_logged_in = authenticator_.session() != nullptr;
  Step next = from == Peer::client ? on_request(input, outputs) : on_reply(input, outputs.to_client);
  if (std::holds_alternative<step::Again>(next)) {
    if (from == Peer::client && (was_logged_in || authenticator_.is_assumed()))
      host_.count_request(from_client_.streamed_size);
    side(from) = {};
    if (input.empty()) decoded_in_a_row_ = 0;
  }
  if (std::optional<Step> end = count_decoded()) return std::move(*end);
  return next;
}

void ClientSession::answer(Peer from, Answers answers) {
  side(from).answers.add(std::move(answers));
}

size_t ClientSession::decoded_bytes() const {
  const size_t bytes =
      pending_weight_ + session_bytes_ + (from_client_.stream ? from_client_.stream->kept_bytes() : 0);
  return bytes - bytes % decoded_step;
}

/// Nothing if the budget has room for what the connection keeps.
std::optional<Step> ClientSession::count_decoded() {
  const size_t bytes = decoded_bytes();
  if (bytes == decoded_.size()) return std::nullopt;
  if (decoded_.size() == 0) decoded_ = host_.account().reserve(&HomeAccount::decoded);
  if (decoded_.try_resize(bytes, decoded_budget(host_.limits()))) return std::nullopt;
  return step::Close{"there is no room for the names that it has sent (decoded requests, buffered_bytes)"};
}

bool ClientSession::broker_may_linger() const {
  return std::ranges::any_of(pending_, [](const Pending& pending) {
    return pending.exchange && pending.exchange->dialect.key() != Api::produce;
  });
}

int32_t ClientSession::throttle_ms_for(const Exchange& exchange) const {
  const Api api = exchange.dialect.key();
  if (api != Api::produce && api != Api::fetch && api != Api::share_fetch) return 0;
  return throttle_.advice_ms(quota(), api == Api::produce ? Action::produce : Action::consume);
}

Context ClientSession::context_for(Peer from, Exchange& exchange) {
  return {.session = *authenticator_.session(),
          .environment = host_.environment(),
          .exchange = exchange,
          .answers = side(from).answers,
          .throttle_ms = from == Peer::broker ? throttle_ms_for(exchange) : 0,
          .fetch_bytes = side(from).fetch_bytes,
          .on_worker = true};
}

/// Any message but a plain Produce, or its plain reply, may change how this connection spells a topic.
void ClientSession::forget_verdicts() {
  known_writes_.forget();
  if (producing_) producing_->verdicts_hold = false;
}

/// Shared by a thread's connections, so that an idle one keeps none.
std::list<ClientSession::Pending>& ClientSession::spare_pending() {
  thread_local std::list<Pending> spare;
  return spare;
}

/// With no dialect, the fault is in the header that would have given it.
step::Close ClientSession::malformed(Peer from, std::optional<Dialect> dialect, std::string_view fault) {
  const std::string what =
      dialect ? fmt::format("{} v{}", dialect->api->name, dialect->version) : "request header";
  return {fmt::format("{} {} is malformed: {}", from == Peer::client ? "its" : "the broker's reply to", what,
                      fault)};
}

/// Nothing once the stream has ended well.
std::optional<Step> ClientSession::run_stream(Peer from, Exchange& exchange, std::string_view& input,
                                              Output& output) {
  Side& source = side(from);
  Context context = context_for(from, exchange);
  while (true) {
    switch (source.stream->feed(context, input, output)) {
      case RecordStream::Status::done: return std::nullopt;
      case RecordStream::Status::starved: return step::NeedBytes{};
      case RecordStream::Status::paused: return step::Yield{};
      case RecordStream::Status::asking: return std::move(*context.lookup);
      case RecordStream::Status::failed: return malformed(from, exchange.dialect, source.stream->fault());
      case RecordStream::Status::needs_room:
        if (source.stream->frame_left() > small_frame) {
          Reservation room = host_.account().reserve(&HomeAccount::frames);
          if (!try_reserving(room, from, source.stream->frame_left())) return step::NeedRoom{};
          source.room = std::make_shared<Reservation>(std::move(room));
        }
        source.stream->hold(source.room);
    }
  }
}

}  // namespace tenantry
