// From the client to the broker.
#include <fmt/core.h>

#include "proxy/session/api_versions.h"
#include "proxy/session/client_session.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

/// A header has one string and no known tagged field, so nothing real comes near this.
constexpr size_t longest_header = size_t{64} << 10U;

bool is_sasl(Api api) {
  return api == Api::sasl_handshake || api == Api::sasl_authenticate;
}

/// Whether the frame must be given again.
bool is_unfinished(const Step& next) {
  return !std::holds_alternative<step::Again>(next) && !std::holds_alternative<step::Close>(next);
}

}  // namespace

Step ClientSession::on_request(std::string_view& input, Outputs outputs) {
  if (repeating_) return continue_repeating(input, outputs.to_broker);
  if (from_client_.stream) return continue_produce(input, outputs);
  if (from_client_.large) return continue_large_request(input, outputs);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (std::optional<Step> refusal = check_size(input, length)) return std::move(*refusal);
  // A refused entry can hold any number of partitions, so nothing more is read until it has gone.
  if (draining_ || pending_.size() >= max_pending || pending_weight_ > max_pending_weight ||
      refusals_pending_ > 0)
    return step::Blocked{};
  const auto size = static_cast<size_t>(length);
  const size_t total = frame_length_size + size;
  const auto finish = [&](Step next) {
    if (!is_unfinished(next)) input.remove_prefix(total);
    return next;
  };
  const auto as_large = [&]() -> Step {
    if (std::optional<Step> wait = begin_large(Peer::client, input, size)) return std::move(*wait);
    return continue_large_request(input, outputs);
  };
  if (authenticator_.expects_bare_token()) {
    if (total > small_frame) return as_large();
    if (input.size() < total) return step::NeedBytes{total};
    return finish(on_bare_token(input.substr(frame_length_size, size), outputs.to_client));
  }

  Reader reader(input.substr(frame_length_size), size);
  const RequestHeader header = read_request_header(reader);
  if (reader.starved() && input.size() <= longest_header) return step::NeedBytes{};
  if (!reader.ok()) return malformed(Peer::client, std::nullopt, reader.fault());
  const ApiRule* rule = find_rule(header.key);
  if (std::optional<Step> wait = check_turn(header, rule)) return std::move(*wait);

  const Dialect dialect(rule->api, header.version);
  if (dialect.key() == Api::produce) return on_produce(dialect, header, reader, input, outputs);
  if (total <= small_frame && input.size() < total) return step::NeedBytes{total};
  if (std::optional<Step> held = hold_fetch(dialect, header, reader, outputs.to_client))
    return finish(std::move(*held));
  std::optional<Step> next =
      total <= small_frame ? on_decoded_request(dialect, header, reader, outputs) : std::nullopt;
  return next ? finish(std::move(*next)) : as_large();
}

/// Nothing if the request may go on.
std::optional<Step> ClientSession::hold_fetch(Dialect dialect, const RequestHeader& header, Reader body,
                                              Output& to_client) {
  if ((dialect.key() != Api::fetch && dialect.key() != Api::share_fetch) || from_client_.within_quota)
    return std::nullopt;
  const Throttle::Until until = throttle_.hold_fetch(quota(), from_client_.fetch_bytes);
  from_client_.within_quota = !until;
  if (!until) return std::nullopt;
  if (!throttle_.is_overdue() || dialect.key() != Api::fetch ||
      frame_length_size + body.position() + body.left() > small_frame) {
    return step::Blocked{until};
  }
  // As Kafka does, answer with no records. A session has missed a request then, and must begin anew.
  const Value request = decode(body, dialect.api->request, dialect);
  if (!body.ok()) return malformed(Peer::client, dialect, body.fault());
  Value response = new_response(Api::fetch);
  response["ThrottleTimeMs"].set(int64_t{throttle_.advice_ms(quota(), Action::consume)});
  if (request["SessionEpoch"].number() > 0) response["ErrorCode"].set(ErrorCode::fetch_session_id_not_found);
  throttle_.leave_line();
  reply(dialect, header.correlation_id, response, to_client);
  return step::Again{};
}

/// Nothing if a request that the rules map is too much work for this thread.
std::optional<Step> ClientSession::on_decoded_request(Dialect dialect, const RequestHeader& header,
                                                      Reader body, Outputs outputs) {
  forget_verdicts();
  if (!dialect.api->versions.has(dialect.version)) {  // only ApiVersions gets this far
    reply(Dialect(Api::api_versions, 0), header.correlation_id, refuse_api_versions(), outputs.to_client);
    return step::Again{};
  }
  decoded_in_a_row_ += body.left();
  const bool is_own = rule_of(dialect.key()).treatment == Treatment::answered;
  // Kafka ignores bytes after a request's last field, and some clients send them.
  Value request = decode(body, dialect.api->request, dialect, {.max_values = few_values});
  if (!body.ok() && body.fault() == too_many_values && !is_own) return std::nullopt;
  if (!body.ok()) return malformed(Peer::client, dialect, body.fault());
  return is_own ? on_own_request(dialect, header.correlation_id, request, outputs.to_client)
                : on_mapped_request(dialect, header, request, outputs);
}

std::optional<Step> ClientSession::check_size(std::string_view input, int32_t size) {
  if (size > host_.limits().login_request_bytes && authenticator_.may_use_certificate()) {
    if (std::optional<std::string> fault = authenticator_.use_certificate())
      return step::Close{std::move(*fault)};
  }
  const bool logged_in = authenticator_.session() != nullptr && !authenticator_.in_exchange();
  const int64_t limit = logged_in ? host_.limits().request_bytes : host_.limits().login_request_bytes;
  if (size >= 0 && size <= limit) return std::nullopt;
  if (looks_like_tls(input)) return step::Close{"it speaks TLS, and this listener expects plaintext"};
  if (size < 0) return step::Close{"its frame has a negative length"};
  return step::Close{fmt::format("its frame of {} bytes exceeds the limit of {} ({})", size, limit,
                                 logged_in ? "request_bytes" : "login_request_bytes")};
}

/// Nothing if the request may be served now.
std::optional<Step> ClientSession::check_turn(const RequestHeader& header, const ApiRule* rule) {
  if (rule == nullptr) return step::Close{fmt::format("API key {} is not offered", header.key)};
  const std::string_view name = schema_of(rule->api).name;
  if (rule->api == Api::api_versions && header.version >= 0) return std::nullopt;
  // A version without a rule may carry a name that would go unchecked.
  if (!offered_versions(*rule).has(header.version)) {
    return step::Close{fmt::format("{} v{} is not offered", name, header.version)};
  }
  if (is_sasl(rule->api)) return std::nullopt;
  if (authenticator_.may_use_certificate()) {
    if (std::optional<std::string> fault = authenticator_.use_certificate())
      return step::Close{std::move(*fault)};
  }
  if (authenticator_.session() == nullptr || authenticator_.in_exchange()) {
    return step::Close{fmt::format("it sent {} before logging in; this listener needs SASL", name)};
  }
  if (std::optional<std::string> fault = authenticator_.session_fault()) {
    // As in Kafka, what was asked in time is answered first.
    return pending_.empty() ? Step(step::Close{std::move(*fault)}) : step::Blocked{};
  }
  if (rule->treatment == Treatment::mapped && !host_.broker_ready()) return step::Blocked{};
  return std::nullopt;
}

Step ClientSession::on_bare_token(std::string_view token, Output& to_client) {
  std::string answer;
  Step next = authenticator_.on_token(token, answer);
  if (!std::holds_alternative<step::Again>(next)) return next;
  std::string frame;
  Writer(frame).count(answer.size(), false);
  send_own({.frame = frame + answer}, to_client);
  return next;
}

Step ClientSession::on_own_request(Dialect dialect, int32_t correlation_id, const Value& request,
                                   Output& to_client) {
  Value response = new_response(dialect.key());
  Step next = step::Again{};
  if (dialect.key() == Api::api_versions) {
    response = answer_api_versions(request, dialect.version, *host_.cluster(), host_.broker_id());
  } else if (dialect.key() == Api::sasl_handshake) {
    next = authenticator_.on_handshake(request, dialect.version, response);
  } else {
    next = authenticator_.on_authenticate(request, response);
  }
  const auto* end = std::get_if<step::Close>(&next);
  if (!is_unfinished(next) && (end == nullptr || !end->unanswered))
    reply(dialect, correlation_id, response, to_client);
  return next;
}

std::optional<Step> ClientSession::on_mapped_request(Dialect dialect, const RequestHeader& header,
                                                     Value& request, Outputs outputs) {
  Exchange exchange(dialect, header.correlation_id);
  Context context = context_for(Peer::client, exchange);
  MappedRequest mapped = map_and_encode(context, header, request, outputs.to_broker.bytes());
  if (context.too_slow) return std::nullopt;
  if (context.must_rerun()) return std::move(*context.lookup);
  if (mapped.sent.empty()) send_own({.frame = std::move(mapped.own_reply)}, outputs.to_client);
  for (Exchange& sent : mapped.sent) await_reply(std::move(sent));
  session_bytes_ = authenticator_.session()->footprint();
  return step::Again{};
}

void ClientSession::reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client) {
  std::string frame;
  write_response(frame, dialect, correlation_id, response);
  send_own({.frame = std::move(frame)}, to_client);
}

void ClientSession::send_own(Pending own, Output& to_client) {
  if (pending_.empty()) {
    if (own.large) to_client.borrow(own.large->bytes, own.large);
    to_client.bytes() += own.frame;
    return;
  }
  own.weight = own.large ? own.large->bytes.size() : own.frame.size();
  pending_weight_ += pending_.emplace_back(std::move(own)).weight;
}

void ClientSession::await_reply(Exchange exchange) {
  start_waiting(pending_.emplace_back(Pending{std::move(exchange)}));
}

void ClientSession::start_waiting(Pending& pending) {
  const Exchange& exchange = *pending.exchange;
  pending.weight = exchange.footprint();
  pending.has_refusals = !exchange.refused.empty();
  if (pending.has_refusals) ++refusals_pending_;
  pending.sent_at = host_.now();
  if (exchange.dialect.key() == Api::produce) ++writes_pending_;
  pending_weight_ += pending.weight;
}

}  // namespace tenantry
