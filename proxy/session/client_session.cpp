#include "proxy/session/client_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/session/api_versions.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/records/produce_reply.h"

namespace tenantry {
namespace {

/// A message with more is mapped on another thread, as is one beyond `small_frame`.
constexpr size_t few_values = 5000;
/// A few hundred topics, which take about as long to map as to hand to another thread and back.
constexpr size_t large_listing = size_t{32} << 10U;
/// A header has one string and no known tagged field, so nothing real comes near this.
constexpr size_t longest_header = size_t{64} << 10U;
/// A connection keeps this much without asking the budget, and then asks in steps of it.
constexpr size_t decoded_step = size_t{64} << 10U;
/// A few milliseconds of work at worst.
constexpr size_t decoded_per_turn = size_t{16} << 10U;

bool needs_no_login(Api api) {
  return api == Api::api_versions || api == Api::sasl_handshake || api == Api::sasl_authenticate;
}

bool is_fetch(Api api) {
  return api == Api::fetch || api == Api::share_fetch;
}

/// An id that a transactional id already had comes with a higher epoch.
bool gives_new_producer_id(Api api, const Value& response) {
  return api == Api::init_producer_id && response["ErrorCode"].error() == ErrorCode::none &&
         response["ProducerEpoch"].number() == 0;
}

/// Whether the frame must be given again.
bool is_unfinished(const Step& next) {
  return !std::holds_alternative<step::Again>(next) && !std::holds_alternative<step::Close>(next);
}

}  // namespace

Step ClientSession::feed(Peer from, std::string_view& input, Outputs outputs) {
  if (lent_to_ && lent_to_ != from) return step::Blocked{};
  if (decoded_in_a_row_ > decoded_per_turn) {
    decoded_in_a_row_ = 0;
    return step::Yield{};
  }
  const bool was_logged_in = authenticator_.session() != nullptr;
  Step next = from == Peer::client ? on_request(input, outputs) : on_reply(input, outputs.to_client);
  if (std::holds_alternative<step::Again>(next)) {
    if (from == Peer::client && (was_logged_in || authenticator_.is_assumed()))
      host_.count_request(request_.streamed_size);
    frame_of(from) = {};
    if (input.empty()) decoded_in_a_row_ = 0;
  }
  if (std::optional<Step> end = count_decoded()) return std::move(*end);
  return next;
}

void ClientSession::answer(Peer from, Answers answers) {
  std::unique_ptr<Answers>& known = frame_of(from).answers;
  if (!known) known = std::make_unique<Answers>();
  known->add(std::move(answers));
}

// From the client to the broker.

Step ClientSession::on_request(std::string_view& input, Outputs outputs) {
  if (produce_.is_busy()) return continue_produce(input, outputs);
  if (request_.large) return continue_large_request(input, outputs);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (std::optional<Step> refusal = check_size(input, length)) return std::move(*refusal);
  if (draining_ || in_flight_.is_full()) return step::Blocked{};
  const auto size = static_cast<size_t>(length);
  const size_t total = frame_length_size + size;
  const auto finish = [&](Step next) {
    if (!is_unfinished(next)) input.remove_prefix(total);
    return next;
  };
  const auto as_large = [&] {
    return begin_large(Peer::client, input, size) ? continue_large_request(input, outputs) : step::NeedRoom{};
  };
  if (authenticator_.expects_bare_token()) {
    if (total > small_frame) return as_large();
    if (input.size() < total) return step::NeedBytes{total};
    return finish(on_bare_token(input.substr(frame_length_size, size), outputs.to_client));
  }

  Reader reader(input.substr(frame_length_size), size);
  const RequestHeader header = read_request_header(reader);
  if (reader.starved() && input.size() <= longest_header) return step::NeedBytes{};
  if (!reader.ok()) return step::malformed(Peer::client, std::nullopt, reader.fault());
  const ApiRule* rule = find_rule(header.key);
  if (std::optional<Step> wait = check_turn(header, rule)) return std::move(*wait);
  if (!request_.is_charged && authenticator_.session() != nullptr) {
    if (const Throttle::Until until = throttle_.hold_request(rule->api, input)) return step::Blocked{until};
    request_.is_charged = true;
  }

  const Dialect dialect(rule->api, header.version);
  if (dialect.key() == Api::produce) return begin_produce(dialect, header, reader, input, outputs);
  if (total <= small_frame && input.size() < total) return step::NeedBytes{total};
  if (std::optional<Step> held = hold_fetch(dialect, header, reader, outputs.to_client))
    return finish(std::move(*held));
  std::optional<Step> next =
      total <= small_frame ? on_whole_request(dialect, header, reader, outputs) : std::nullopt;
  return next ? finish(std::move(*next)) : as_large();
}

std::optional<Step> ClientSession::check_size(std::string_view input, int32_t size) {
  const Limits& limits = host_.limits();
  if (size > limits.login_request_bytes && authenticator_.may_use_certificate()) {
    if (std::optional<std::string> fault = authenticator_.use_certificate())
      return step::Close{std::move(*fault)};
  }
  const bool logged_in = authenticator_.session() != nullptr && !authenticator_.in_exchange();
  const int64_t limit = logged_in ? limits.request_bytes : limits.login_request_bytes;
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
  if (needs_no_login(rule->api)) return std::nullopt;
  if (authenticator_.may_use_certificate()) {
    if (std::optional<std::string> fault = authenticator_.use_certificate())
      return step::Close{std::move(*fault)};
  }
  if (authenticator_.session() == nullptr || authenticator_.in_exchange()) {
    return step::Close{fmt::format("it sent {} before logging in; this listener needs SASL", name)};
  }
  if (std::optional<std::string> fault = authenticator_.session_fault()) {
    // As in Kafka, what was asked in time is answered first.
    return in_flight_.empty() ? Step(step::Close{std::move(*fault)}) : step::Blocked{};
  }
  if (rule->handling == Handling::mapped && !host_.broker_ready()) return step::Blocked{};
  return std::nullopt;
}

Step ClientSession::begin_produce(Dialect dialect, const RequestHeader& header, Reader body,
                                  std::string_view& input, Outputs outputs) {
  if (state().cluster.may_fail_over) {
    if (std::optional<Step> wait = check_sequences(dialect)) return std::move(*wait);
  }
  const size_t size = body.position() + body.left();
  if (const Throttle::Until until = throttle_.hold_write(size)) return step::Blocked{until};
  request_.streamed_size = size;
  if (std::exchange(verdicts_policy_, authenticator_.policies_seen()) != authenticator_.policies_seen())
    produce_.forget_verdicts();
  state().topic_meter = host_.topic_meter();
  produce_.begin(state(), dialect, header, body, input, outputs.to_broker);
  return continue_produce(input, outputs);
}

/// On a failover listener. Nothing if the write may begin.
std::optional<Step> ClientSession::check_sequences(Dialect dialect) {
  if (dialect.version > last_produce_by_name)
    return step::Close{fmt::format("Produce v{} is not offered on a failover listener", dialect.version)};
  std::unique_ptr<ProducerSequences>& sequences = state().sequences;
  if (!sequences) sequences = std::make_unique<ProducerSequences>(client_keeps_order_);
  if (in_flight_.empty()) sequences->note_all_answered();
  return sequences->must_await_reply() ? std::optional<Step>(step::Blocked{}) : std::nullopt;
}

Step ClientSession::continue_produce(std::string_view& input, Outputs outputs) {
  const bool runs_rules = produce_.is_streaming();
  Step next = produce_.feed(state(), answers_for(Peer::client), input, outputs);
  if (runs_rules && !produce_.is_busy()) state_bytes_ = state().footprint();
  return next;
}

/// Nothing if the request may go on.
std::optional<Step> ClientSession::hold_fetch(Dialect dialect, const RequestHeader& header, Reader body,
                                              Output& to_client) {
  if (!is_fetch(dialect.key()) || request_.within_quota) return std::nullopt;
  const Throttle::Until until = throttle_.hold_fetch(request_.fetch_bytes);
  request_.within_quota = !until;
  if (!until) return std::nullopt;
  if (!throttle_.is_overdue() || dialect.key() != Api::fetch ||
      frame_length_size + body.position() + body.left() > small_frame) {
    return step::Blocked{until};
  }
  // As Kafka does, answer with no records. A fetch session has missed a request then, and must begin anew.
  const Value request = decode(body, dialect.api->request, dialect);
  if (!body.ok()) return step::malformed(Peer::client, dialect, body.fault());
  Value response = new_response(Api::fetch);
  add_throttle_time(response, throttle_ms_for(Api::fetch));
  if (request["SessionEpoch"].number() > 0) response["ErrorCode"].set(ErrorCode::fetch_session_id_not_found);
  throttle_.leave_line();
  reply(dialect, header.correlation_id, response, to_client);
  return step::Again{};
}

/// Nothing if a request that the rules map is too much work for this thread.
std::optional<Step> ClientSession::on_whole_request(Dialect dialect, const RequestHeader& header, Reader body,
                                                    Outputs outputs) {
  // Any message but a plain Produce, or its plain reply, may change how this connection spells a topic.
  produce_.forget_verdicts();
  if (!dialect.api->versions.has(dialect.version)) {  // only ApiVersions gets this far
    reply(Dialect(Api::api_versions, 0), header.correlation_id, refuse_api_versions(), outputs.to_client);
    return step::Again{};
  }
  decoded_in_a_row_ += body.left();
  const bool is_login = needs_no_login(dialect.key());
  // Kafka ignores bytes after a request's last field, and some clients send them.
  Value request = decode(body, dialect.api->request, dialect, {.max_values = few_values});
  if (!body.ok() && body.fault() == too_many_values && !is_login) return std::nullopt;
  if (!body.ok()) return step::malformed(Peer::client, dialect, body.fault());
  if (is_login) return on_login_request(dialect, header.correlation_id, request, outputs.to_client);

  Exchange exchange(dialect, header.correlation_id);
  Context context = context_for(Peer::client, exchange);
  MappedRequest mapped = map_and_encode(context, header, request, outputs.to_broker.bytes());
  if (context.too_slow) return std::nullopt;
  if (context.lookup) return std::move(*context.lookup);
  if (mapped.sent.empty()) in_flight_.add_reply(std::move(mapped.own_reply), outputs.to_client);
  for (Exchange& sent : mapped.sent) in_flight_.add(std::move(sent), host_.now());
  state_bytes_ = state().footprint();
  return step::Again{};
}

Step ClientSession::on_bare_token(std::string_view token, Output& to_client) {
  std::string answer;
  Step next = authenticator_.on_token(token, answer);
  if (!std::holds_alternative<step::Again>(next)) return next;
  std::string frame;
  Writer(frame).count(answer.size(), false);
  in_flight_.add_reply(frame + answer, to_client);
  return next;
}

Step ClientSession::on_login_request(Dialect dialect, int32_t correlation_id, const Value& request,
                                     Output& to_client) {
  Value response = new_response(dialect.key());
  Step next = step::Again{};
  if (dialect.key() == Api::api_versions) {
    response = answer_api_versions(request, dialect.version, host_);
    // It waits up to 5 s before it sends a batch again, which would slow a failover for nothing.
    client_keeps_order_ = request["ClientSoftwareName"].text() == "kgo";
    if (request_.is_charged) add_throttle_time(response, throttle_ms_for(Api::api_versions));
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

void ClientSession::reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client) {
  std::string frame;
  write_response(frame, dialect, correlation_id, response);
  in_flight_.add_reply(std::move(frame), to_client);
}

// From the broker to the client.

Step ClientSession::on_reply(std::string_view& input, Output& to_client) {
  if (fetch_.stream) return continue_fetch(input, to_client);
  if (reply_.large) return continue_large_reply(input, to_client);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (in_flight_.empty()) return step::Close{"the broker sent a reply that nothing asked for"};
  if (length < 0) return step::Close{"the broker sent a frame with a negative length"};
  const auto size = static_cast<size_t>(length);

  Exchange& exchange = *in_flight_.oldest().exchange;
  const Dialect dialect = exchange.broker_dialect;
  Reader reader(input.substr(frame_length_size), size);
  if (read_response_header(reader, dialect) != exchange.correlation_id)
    reader.fail("it answers another request");
  if (reader.starved()) return step::NeedBytes{};
  if (!reader.ok()) return step::malformed(Peer::broker, dialect, reader.fault());
  if (is_fetch(dialect.key())) return begin_fetch(reader, input, to_client);

  if (frame_length_size + size <= small_frame) {
    if (input.size() < frame_length_size + size) return step::NeedBytes{frame_length_size + size};
    if (std::optional<Step> next = on_whole_reply(exchange, reader, to_client)) {
      if (!std::holds_alternative<step::Again>(*next)) return std::move(*next);
      input.remove_prefix(frame_length_size + size);
      return finish_reply(to_client);
    }
  }
  return begin_large(Peer::broker, input, size) ? continue_large_reply(input, to_client) : step::NeedRoom{};
}

/// Nothing if it is too much work for this thread.
std::optional<Step> ClientSession::on_whole_reply(Exchange& exchange, Reader body, Output& to_client) {
  const Dialect dialect = exchange.broker_dialect;
  if (dialect.key() == Api::produce && throttle_ms_for(Api::produce) == 0 &&
      rename_plain_produce_reply(state(), exchange, body, to_client.bytes()))
    return step::Again{};

  produce_.forget_verdicts();
  if (in_flight_.oldest().bytes > InFlightRequests::max_bytes / 2 ||
      (exchange.is_listing && body.left() > large_listing))
    return std::nullopt;
  decoded_in_a_row_ += body.left();
  Context context = context_for(Peer::broker, exchange);
  DecodeOptions options = response_filter(context);
  options.max_values = few_values;
  Value response = decode(body, dialect.api->response, dialect, options);
  if (!body.ok() && body.fault() == too_many_values) return std::nullopt;
  if (!body.ok()) return step::malformed(Peer::broker, dialect, body.fault());
  if (gives_new_producer_id(dialect.key(), response)) {
    if (const Throttle::Until until = throttle_.hold_producer_id(in_flight_)) return step::Blocked{until};
    context.throttle_ms = std::max(context.throttle_ms, throttle_.advice_ms(QuotaType::producer_id));
  }
  map_response(context, response);
  if (context.too_slow) return std::nullopt;
  if (context.lookup) return std::move(*context.lookup);
  if (!exchange.is_internal)
    write_response(to_client.bytes(), exchange.dialect, exchange.correlation_id, response);
  state_bytes_ = state().footprint();
  return step::Again{};
}

Step ClientSession::begin_fetch(Reader body, std::string_view& input, Output& to_client) {
  const size_t size = body.position() + body.left();
  if (const Throttle::Until until = throttle_.hold_fetched(size)) return step::Blocked{until};
  state().topic_meter = host_.topic_meter();
  const Exchange& exchange = *in_flight_.oldest().exchange;
  std::string header;
  Writer writer(header);
  write_response_header(writer, exchange.broker_dialect, exchange.correlation_id);
  fetch_.stream = make_fetch_stream(exchange.broker_dialect, body.left(), header);
  reply_.streamed_size = size;
  input.remove_prefix(frame_length_size + body.position());
  return continue_fetch(input, to_client);
}

Step ClientSession::continue_fetch(std::string_view& input, Output& to_client) {
  produce_.forget_verdicts();
  Context context = context_for(Peer::broker, *in_flight_.oldest().exchange);
  if (std::optional<Step> wait = fetch_.feed(Peer::broker, host_, context, input, to_client))
    return std::move(*wait);
  fetch_ = {};
  return finish_reply(to_client);
}

Step ClientSession::finish_reply(Output& to_client) {
  const InFlightRequests::Request& answered = in_flight_.oldest();
  if (!answered.exchange->is_internal)
    host_.count_reply(*answered.exchange->dialect.api, reply_.streamed_size, host_.now() - answered.sent_at);
  if (answered.exchange->mutes) throttle_.mute(std::chrono::milliseconds(answered.exchange->throttle_ms));
  in_flight_.remove_oldest(to_client);
  return step::Again{};
}

// Messages that are too large for the worker: held within the budget, and mapped on another thread.

/// `input` is at the frame's length. False while there is no room.
bool ClientSession::begin_large(Peer from, std::string_view& input, size_t size) {
  frame_of(from).large = LargeMessage::begin(host_, size, from);
  if (frame_of(from).large) input.remove_prefix(frame_length_size);
  return frame_of(from).large != nullptr;
}

Step ClientSession::continue_large_request(std::string_view& input, Outputs outputs) {
  const std::shared_ptr<LargeMessage> large = request_.large;
  const auto job = [&] { return step::Work{[large] { large->map_request(); }, step::Work::Kind::mapping}; };
  if (lent_to_) return large->is_mapped ? finish_large_request(outputs) : job();
  if (!large->collect(input)) return step::NeedBytes{};
  if (authenticator_.expects_bare_token()) return on_bare_token(large->bytes, outputs.to_client);

  Reader reader(large->bytes);
  const RequestHeader header = read_request_header(reader);
  const ApiRule* rule = find_rule(header.key);
  if (std::optional<Step> wait = check_turn(header, rule)) return std::move(*wait);
  const Dialect dialect(rule->api, header.version);
  if (needs_no_login(rule->api)) return *on_whole_request(dialect, header, reader, outputs);

  std::optional<Reservation> working_room = large->reserve_working_room(host_);
  if (!working_room) return step::NeedRoom{};
  lend_state(Peer::client, Exchange(dialect, header.correlation_id), std::move(*working_room));
  return job();
}

Step ClientSession::finish_large_request(Outputs outputs) {
  const std::shared_ptr<LargeMessage> large = request_.large;
  if (std::optional<Step> wait = take_state_back(Peer::client, large->loan->exchange.dialect))
    return std::move(*wait);
  if (large->request.sent.empty()) {
    large->bytes = std::move(large->request.own_reply);
    in_flight_.add_reply(std::shared_ptr<const std::string>(large, &large->bytes), outputs.to_client);
  } else {
    outputs.to_broker.borrow(large->bytes, large);
    for (Exchange& exchange : large->request.sent) in_flight_.add(std::move(exchange), host_.now());
  }
  // What is kept of it takes the place of its working room.
  state_bytes_ = state().footprint();
  if (decoded_.size() == 0) decoded_ = host_.account().reserve(&HomeAccount::decoded);
  decoded_.resize(decoded_bytes());
  large->loan.reset();
  return step::Again{};
}

Step ClientSession::continue_large_reply(std::string_view& input, Output& to_client) {
  const std::shared_ptr<LargeMessage> large = reply_.large;
  if (!lent_to_) {
    if (!large->collect(input)) return step::NeedBytes{};
    lend_state(Peer::broker, std::move(*in_flight_.oldest().exchange), {});
  }
  if (!large->is_mapped) return step::Work{[large] { large->map_reply(); }, step::Work::Kind::mapping};
  in_flight_.oldest().exchange = std::move(large->loan->exchange);
  if (std::optional<Step> wait = take_state_back(Peer::broker, in_flight_.oldest().exchange->broker_dialect))
    return std::move(*wait);
  large->loan.reset();
  to_client.borrow(large->bytes, large);
  return finish_reply(to_client);
}

void ClientSession::lend_state(Peer from, Exchange exchange, Reservation working_room) {
  produce_.forget_verdicts();
  Frame& frame = frame_of(from);
  const int32_t throttle_ms = throttle_ms_for(exchange.dialect.key());
  frame.large->is_mapped = false;
  frame.large->loan = {
      authenticator_.lend_session(), host_.detach(), frame.answers ? std::move(*frame.answers) : Answers{},
      std::move(exchange),           throttle_ms,    frame.fetch_bytes,
      std::move(working_room)};
  lent_to_ = from;
}

/// Nothing if the message has been mapped.
std::optional<Step> ClientSession::take_state_back(Peer from, Dialect dialect) {
  LargeMessage& large = *frame_of(from).large;
  lent_to_.reset();
  authenticator_.take_session_back();
  try {
    if (large.fault) std::rethrow_exception(large.fault);
  } catch (const MalformedMessage& error) {
    return step::malformed(from, dialect, error.what());
  }
  if (!large.lookup) return std::nullopt;
  frame_of(from).answers = std::make_unique<Answers>(std::move(large.loan->answers));
  large.loan.reset();
  return *std::exchange(large.lookup, std::nullopt);
}

// What both directions share.

const Answers& ClientSession::answers_for(Peer from) const {
  static const Answers none;
  return frame_of(from).answers ? *frame_of(from).answers : none;
}

Context ClientSession::context_for(Peer from, Exchange& exchange) {
  return {.session = state(),
          .environment = host_.environment(),
          .exchange = exchange,
          .answers = answers_for(from),
          .throttle_ms = throttle_ms_for(exchange.dialect.key()),
          .fetch_bytes = frame_of(from).fetch_bytes,
          .on_worker = true};
}

int32_t ClientSession::throttle_ms_for(Api api) {
  const int32_t for_requests = throttle_.advice_ms(QuotaType::request);
  if (api != Api::produce && !is_fetch(api)) return for_requests;
  return std::max(for_requests,
                  throttle_.advice_ms(api == Api::produce ? QuotaType::produce : QuotaType::fetch));
}

size_t ClientSession::decoded_bytes() const {
  const size_t bytes = in_flight_.bytes() + state_bytes_ + produce_.kept_bytes();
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

}  // namespace tenantry
