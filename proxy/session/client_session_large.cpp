// Messages that are too large for the worker: held within the budget, and mapped on another thread.
#include <fmt/core.h>

#include <algorithm>

#include "proxy/session/client_session.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

/// Mapping a request takes far more than its bytes when its names are short or refused.
size_t working_room_for(size_t size, const Budget& budget) {
  return std::clamp(128 * size, size_t{4} << 20U, static_cast<size_t>(budget.total / 4));
}

}  // namespace

/// `input` is at the frame's length. Nothing once the message has begun.
std::optional<Step> ClientSession::begin_large(Peer from, std::string_view& input, size_t size) {
  Reservation room = host_.account().reserve(&HomeAccount::frames);
  if (frame_length_size + size > small_frame && !try_reserving(room, from, size)) return step::NeedRoom{};
  const std::shared_ptr<LargeMessage> large(new LargeMessage{size, std::move(room)});
  // Pages cost nothing until they are written.
  large->bytes.reserve(size);
  side(from).large = large;
  input.remove_prefix(frame_length_size);
  return std::nullopt;
}

bool ClientSession::try_reserving(Reservation& room, Peer from, size_t size) const {
  Budget budget = frame_budget(host_.limits());
  const auto bytes = static_cast<int64_t>(size);
  if (bytes > budget.per_home) {
    throw std::length_error(
        fmt::format("a frame of {} bytes must be held, and a namespace may hold {} (half of buffered_bytes)",
                    size, budget.per_home));
  }
  // Requests that wait for room to be decoded must leave some for the replies that will free it.
  if (from == Peer::client && !producing_) budget.per_home = std::max(budget.per_home / 2, bytes);
  return room.try_resize(size, budget);
}

/// False while more of it is to come.
bool ClientSession::collect(LargeMessage& large, std::string_view& input) {
  const std::string_view part = input.substr(0, large.bytes_due());
  large.bytes += part;
  input.remove_prefix(part.size());
  return large.bytes_due() == 0;
}

void ClientSession::lend(Peer from, Exchange exchange, Reservation working_room) {
  forget_verdicts();
  Side& source = side(from);
  const int32_t throttle_ms = from == Peer::broker ? throttle_ms_for(exchange) : 0;
  source.large->is_mapped = false;
  source.large->loan = {authenticator_.lend_session(), host_.detach(), std::move(source.answers),
                        std::move(exchange),           throttle_ms,    source.fetch_bytes,
                        std::move(working_room)};
  lent_by_ = from;
}

/// Nothing if the message has been mapped.
std::optional<Step> ClientSession::take_back(Peer from, Dialect dialect) {
  LargeMessage& large = *side(from).large;
  lent_by_.reset();
  authenticator_.take_session_back();
  side(from).answers = std::move(large.loan->answers);
  try {
    if (large.fault) std::rethrow_exception(large.fault);
  } catch (const MalformedMessage& error) {
    return malformed(from, dialect, error.what());
  }
  if (!large.lookup) return std::nullopt;
  if (from == Peer::broker) pending_.front().exchange = std::move(large.loan->exchange);
  large.loan.reset();
  return *std::exchange(large.lookup, std::nullopt);
}

Step ClientSession::continue_large_request(std::string_view& input, Outputs outputs) {
  const std::shared_ptr<LargeMessage> large = from_client_.large;
  const auto job = [&] { return step::Work{[large] { large->map_request(); }, step::Work::Kind::mapping}; };
  if (lent_by_ && !large->is_mapped) return job();
  if (lent_by_) return finish_large_request(outputs);
  if (!collect(*large, input)) return step::NeedBytes{};

  Reader reader(large->bytes);
  const RequestHeader header = read_request_header(reader);
  if (authenticator_.expects_bare_token()) return on_bare_token(large->bytes, outputs.to_client);
  const ApiRule* rule = find_rule(header.key);
  if (std::optional<Step> wait = check_turn(header, rule)) return std::move(*wait);
  const Dialect dialect(rule->api, header.version);
  if (rule->treatment == Treatment::answered) return *on_decoded_request(dialect, header, reader, outputs);

  const Budget budget = decoded_budget(host_.limits());
  Reservation working_room = host_.account().reserve(&HomeAccount::decoded);
  if (!working_room.try_resize(working_room_for(large->size, budget), budget)) return step::NeedRoom{};
  lend(Peer::client, Exchange(dialect, header.correlation_id), std::move(working_room));
  return job();
}

Step ClientSession::finish_large_request(Outputs outputs) {
  const std::shared_ptr<LargeMessage> large = from_client_.large;
  if (std::optional<Step> wait = take_back(Peer::client, large->loan->exchange.dialect))
    return std::move(*wait);
  if (large->request.sent.empty()) {
    large->bytes = std::move(large->request.own_reply);
    send_own({.frame = {}, .large = large}, outputs.to_client);
  } else {
    outputs.to_broker.borrow(large->bytes, large);
    for (Exchange& exchange : large->request.sent) await_reply(std::move(exchange));
  }
  // What is kept of it takes the place of its working room.
  session_bytes_ = authenticator_.session()->footprint();
  if (decoded_.size() == 0) decoded_ = host_.account().reserve(&HomeAccount::decoded);
  decoded_.resize(decoded_bytes());
  large->loan.reset();
  return step::Again{};
}

Step ClientSession::continue_large_reply(std::string_view& input, Output& to_client) {
  const std::shared_ptr<LargeMessage> large = from_broker_.large;
  if (!lent_by_) {
    if (!collect(*large, input)) return step::NeedBytes{};
    lend(Peer::broker, std::move(*pending_.front().exchange), {});
  }
  if (!large->is_mapped) return step::Work{[large] { large->map_reply(); }, step::Work::Kind::mapping};
  if (std::optional<Step> wait = take_back(Peer::broker, large->loan->exchange.broker_dialect))
    return std::move(*wait);
  pending_.front().exchange = std::move(large->loan->exchange);
  large->loan.reset();
  to_client.borrow(large->bytes, large);
  return finish_reply(to_client);
}

}  // namespace tenantry
