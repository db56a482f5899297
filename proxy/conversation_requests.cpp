// From the client to the broker.
#include <fmt/core.h>

#include "proxy/api_versions.h"
#include "proxy/conversation.h"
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

Step Conversation::on_request(std::string_view& input, Outputs outputs) {
  if (repeating_) return continue_repeating(input, outputs.to_broker);
  if (from_client_.stream) return continue_produce(input, outputs);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (std::optional<Step> refusal = check_size(input, length)) return std::move(*refusal);
  if (throttled_until_ > host_.now()) return step::Blocked{throttled_until_};
  if (draining_ || pending_.size() >= max_pending || pending_weight_ > max_pending_weight)
    return step::Blocked{};
  const auto size = static_cast<size_t>(length);
  const auto finish = [&](Step next) {
    if (!is_unfinished(next)) input.remove_prefix(frame_length_size + size);
    return next;
  };
  if (reception_.expects_bare_token()) {
    if (std::optional<Step> wait = await_frame(Peer::client, input, size)) return std::move(*wait);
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
  if (std::optional<Step> wait = await_frame(Peer::client, input, size)) return std::move(*wait);
  return finish(on_decoded_request(dialect, header, reader, outputs));
}

Step Conversation::on_decoded_request(Dialect dialect, const RequestHeader& header, Reader body,
                                      Outputs outputs) {
  forget_verdicts();
  if (!dialect.api->versions.has(dialect.version)) {  // only ApiVersions gets this far
    reply(Dialect(Api::api_versions, 0), header.correlation_id, refuse_api_versions(), outputs.to_client);
    return step::Again{};
  }
  // Kafka ignores bytes after a request's last field, and some clients send them.
  Value request = decode(body, dialect.api->request, dialect, {.max_values = max_request_values});
  if (!body.ok()) return malformed(Peer::client, dialect, body.fault());
  return rule_of(dialect.key()).treatment == Treatment::answered
             ? on_own_request(dialect, header.correlation_id, request, outputs.to_client)
             : on_mapped_request(dialect, header, request, outputs);
}

std::optional<Step> Conversation::check_size(std::string_view input, int32_t size) const {
  const bool logged_in = reception_.session() != nullptr && !reception_.in_exchange();
  const int64_t limit = logged_in ? host_.limits().request_bytes : host_.limits().login_request_bytes;
  if (size >= 0 && size <= limit) return std::nullopt;
  if (looks_like_tls(input)) return step::Close{"it speaks TLS, and this listener expects plaintext"};
  if (size < 0) return step::Close{"its frame has a negative length"};
  return step::Close{fmt::format("its frame of {} bytes exceeds the limit of {} ({})", size, limit,
                                 logged_in ? "request_bytes" : "login_request_bytes")};
}

/// Nothing if the request may be served now.
std::optional<Step> Conversation::check_turn(const RequestHeader& header, const ApiRule* rule) {
  if (rule == nullptr) return step::Close{fmt::format("API key {} is not offered", header.key)};
  const std::string_view name = schema_of(rule->api).name;
  if (rule->api == Api::api_versions && header.version >= 0) return std::nullopt;
  // A version without a rule may carry a name that would go unchecked.
  if (!offered_versions(*rule).has(header.version)) {
    return step::Close{fmt::format("{} v{} is not offered", name, header.version)};
  }
  if (is_sasl(rule->api)) return std::nullopt;
  if (reception_.session() == nullptr || reception_.in_exchange()) {
    return step::Close{fmt::format("it sent {} before logging in; this listener needs SASL", name)};
  }
  if (std::optional<std::string> fault = reception_.session_fault()) return step::Close{std::move(*fault)};
  if (rule->treatment == Treatment::mapped && !host_.broker_ready()) return step::Blocked{};
  return std::nullopt;
}

Step Conversation::on_bare_token(std::string_view token, Output& to_client) {
  std::string answer;
  Step next = reception_.on_token(token, answer);
  if (!std::holds_alternative<step::Again>(next)) return next;
  std::string frame;
  Writer(frame).count(answer.size(), false);
  send_own(frame + answer, to_client);
  return next;
}

Step Conversation::on_own_request(Dialect dialect, int32_t correlation_id, const Value& request,
                                  Output& to_client) {
  Value response = new_response(dialect.key());
  Step next = step::Again{};
  if (dialect.key() == Api::api_versions) {
    response = answer_api_versions(request, dialect.version, *host_.cluster(), host_.broker_id());
  } else if (dialect.key() == Api::sasl_handshake) {
    next = reception_.on_handshake(request, dialect.version, response);
  } else {
    next = reception_.on_authenticate(request, response);
  }
  const auto* end = std::get_if<step::Close>(&next);
  if (!is_unfinished(next) && (end == nullptr || !end->unanswered))
    reply(dialect, correlation_id, response, to_client);
  return next;
}

Step Conversation::on_mapped_request(Dialect dialect, const RequestHeader& header, Value& request,
                                     Outputs outputs) {
  Exchange exchange(dialect, header.correlation_id);
  Context context = context_for(Peer::client, exchange);
  const std::optional<Value> response = map_request(context, request);
  if (!context.ask.empty()) return std::move(context.ask);
  if (response) {
    reply(dialect, header.correlation_id, *response, outputs.to_client);
    return step::Again{};
  }
  for (Aside& aside : context.asides) {
    write_request(outputs.to_broker.bytes(), aside.exchange.dialect, header.correlation_id, header.client_id,
                  aside.request);
    await_reply(std::move(aside.exchange));
  }
  write_request(outputs.to_broker.bytes(), exchange.broker_dialect, header.correlation_id, header.client_id,
                request);
  await_reply(std::move(exchange));
  return step::Again{};
}

void Conversation::reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client) {
  std::string frame;
  write_response(frame, dialect, correlation_id, response);
  send_own(std::move(frame), to_client);
}

void Conversation::send_own(std::string frame, Output& to_client) {
  if (pending_.empty()) {
    to_client.bytes() += frame;
    return;
  }
  const size_t weight = frame.size();
  pending_.push_back({std::nullopt, std::move(frame), weight});
  pending_weight_ += weight;
}

void Conversation::await_reply(Exchange exchange) {
  start_waiting(pending_.emplace_back(Pending{std::move(exchange)}));
}

void Conversation::start_waiting(Pending& pending) {
  const Exchange& exchange = *pending.exchange;
  size_t weight = 0;
  for (const Asked& asked : exchange.asked)
    weight += sizeof asked + asked.cluster_name.size() + asked.written.size();
  // A refused entry can hold any number of partitions, so nothing more is read until it has gone.
  if (!exchange.refused.empty()) weight += max_pending_weight + 1;
  pending.weight = weight;
  pending.sent_at = host_.now();
  if (exchange.dialect.key() == Api::produce) ++writes_pending_;
  pending_weight_ += weight;
}

}  // namespace tenantry
