// From the broker to the client.
#include "proxy/session/client_session.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/records/produce_reply.h"

namespace tenantry {
namespace {

/// A few hundred topics, which take about as long to map as to hand to another thread and back.
constexpr size_t large_listing = size_t{32} << 10U;

}  // namespace

Step ClientSession::on_reply(std::string_view& input, Output& to_client) {
  if (from_broker_.stream) return continue_fetch(input, to_client);
  if (from_broker_.large) return continue_large_reply(input, to_client);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (pending_.empty()) return step::Close{"the broker sent a reply that nothing asked for"};
  if (length < 0) return step::Close{"the broker sent a frame with a negative length"};
  const auto size = static_cast<size_t>(length);

  Exchange& exchange = *pending_.front().exchange;
  const Dialect dialect = exchange.broker_dialect;
  Reader reader(input.substr(frame_length_size), size);
  if (read_response_header(reader, dialect) != exchange.correlation_id)
    reader.fail("it answers another request");
  if (reader.starved()) return step::NeedBytes{};
  if (!reader.ok()) return malformed(Peer::broker, dialect, reader.fault());

  if (dialect.key() == Api::fetch || dialect.key() == Api::share_fetch)
    return start_fetch(reader, input, to_client);

  if (frame_length_size + size <= small_frame) {
    if (input.size() < frame_length_size + size) return step::NeedBytes{frame_length_size + size};
    if (std::optional<Step> next = map_reply(exchange, reader, to_client)) {
      if (!std::holds_alternative<step::Again>(*next)) return std::move(*next);
      input.remove_prefix(frame_length_size + size);
      return finish_reply(to_client);
    }
  }
  if (std::optional<Step> wait = begin_large(Peer::broker, input, size)) return std::move(*wait);
  return continue_large_reply(input, to_client);
}

/// Nothing if it is too much work for this thread.
std::optional<Step> ClientSession::map_reply(Exchange& exchange, Reader body, Output& to_client) {
  const Dialect dialect = exchange.broker_dialect;
  if (dialect.key() == Api::produce && throttle_ms_for(exchange) == 0 &&
      rename_plain_produce_reply(*authenticator_.session(), exchange, body, to_client.bytes()))
    return step::Again{};

  forget_verdicts();
  if (pending_.front().weight > max_pending_weight / 2 ||
      (exchange.is_listing && body.left() > large_listing))
    return std::nullopt;
  decoded_in_a_row_ += body.left();
  Context context = context_for(Peer::broker, exchange);
  DecodeOptions options = response_filter(context);
  options.max_values = few_values;
  Value response = decode(body, dialect.api->response, dialect, options);
  if (!body.ok() && body.fault() == too_many_values) return std::nullopt;
  if (!body.ok()) return malformed(Peer::broker, dialect, body.fault());
  map_response(context, response);
  if (context.must_rerun()) return std::move(*context.lookup);
  if (!exchange.aside) write_response(to_client.bytes(), exchange.dialect, exchange.correlation_id, response);
  session_bytes_ = authenticator_.session()->footprint();
  return step::Again{};
}

Step ClientSession::start_fetch(Reader body, std::string_view& input, Output& to_client) {
  const size_t size = body.position() + body.left();
  if (const Throttle::Until until = throttle_.hold_fetched(quota(), size)) return step::Blocked{until};
  const Exchange& exchange = *pending_.front().exchange;
  std::string header;
  Writer writer(header);
  write_response_header(writer, exchange.broker_dialect, exchange.correlation_id);
  from_broker_.stream = make_fetch_stream(exchange.broker_dialect, body.left(), header);
  from_broker_.streamed_size = size;
  input.remove_prefix(frame_length_size + body.position());
  return continue_fetch(input, to_client);
}

Step ClientSession::continue_fetch(std::string_view& input, Output& to_client) {
  forget_verdicts();
  std::optional<Step> wait = run_stream(Peer::broker, *pending_.front().exchange, input, to_client);
  return wait ? std::move(*wait) : finish_reply(to_client);
}

/// The proxy's own replies that were waiting behind this one follow it.
Step ClientSession::finish_reply(Output& to_client) {
  const Pending& answered = pending_.front();
  if (!answered.exchange->aside)
    host_.count_reply(*answered.exchange->dialect.api, from_broker_.streamed_size,
                      host_.now() - answered.sent_at);
  if (answered.exchange->dialect.key() == Api::produce) --writes_pending_;
  if (answered.has_refusals) --refusals_pending_;
  do {
    const Pending& first = pending_.front();
    if (first.large) to_client.borrow(first.large->bytes, first.large);
    if (!first.exchange) to_client.bytes() += first.frame;
    pending_weight_ -= first.weight;
    std::list<Pending>& spare = spare_pending();
    if (first.reusable && first.weight < small_frame && spare.size() < max_pending) {
      spare.splice(spare.begin(), pending_, pending_.begin());
    } else {
      pending_.pop_front();
    }
  } while (!pending_.empty() && !pending_.front().exchange);
  return step::Again{};
}

}  // namespace tenantry
