// From the broker to the client.
#include <fmt/core.h>

#include "proxy/conversation.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {

Step Conversation::on_reply(std::string_view& input, Output& to_client) {
  if (from_broker_.stream) return continue_fetch(input, to_client);
  if (input.size() < frame_length_size) return step::NeedBytes{};
  const auto length = Reader(input).number<int32_t>();
  if (pending_.empty()) return step::Close{"the broker sent a reply that nothing asked for"};
  if (length < 0) return step::Close{"the broker sent a frame with a negative length"};
  const auto size = static_cast<size_t>(length);

  Exchange& exchange = *pending_.front().exchange;
  const Dialect dialect = exchange.broker_dialect;
  Reader reader(input.substr(frame_length_size), size);
  const auto malformed = [&] {
    return step::Close{fmt::format("the broker's reply to {} v{} is malformed: {}", dialect.api->name,
                                   dialect.version, reader.fault())};
  };
  if (read_response_header(reader, dialect) != exchange.correlation_id)
    reader.fail("it answers another request");
  if (reader.starved()) return step::NeedBytes{};
  if (!reader.ok()) return malformed();

  if (dialect.key() == Api::fetch || dialect.key() == Api::share_fetch) {
    std::string header;
    Writer writer(header);
    write_response_header(writer, dialect, exchange.correlation_id);
    from_broker_.stream = make_fetch_stream(dialect, reader.left(), header);
    input.remove_prefix(frame_length_size + reader.position());
    charge(Action::consume, size);
    return continue_fetch(input, to_client);
  }

  if (std::optional<Step> wait = await_frame(Peer::broker, input, size)) return std::move(*wait);
  Context context = context_for(Peer::broker, exchange);
  Value response = decode(reader, dialect.api->response, dialect, response_filter(context));
  if (!reader.ok()) return malformed();
  map_response(context, response);
  if (!context.ask.empty()) return std::move(context.ask);
  if (!exchange.aside) write_response(to_client.bytes(), exchange.dialect, exchange.correlation_id, response);
  input.remove_prefix(frame_length_size + size);
  return finish_reply(to_client);
}

Step Conversation::continue_fetch(std::string_view& input, Output& to_client) {
  std::optional<Step> wait = run_stream(Peer::broker, *pending_.front().exchange, input, to_client);
  return wait ? std::move(*wait) : finish_reply(to_client);
}

/// The proxy's own replies that were waiting behind this one follow it.
Step Conversation::finish_reply(Output& to_client) {
  do {
    to_client.bytes() += pending_.front().frame;
    pending_weight_ -= pending_.front().weight;
    pending_.pop_front();
  } while (!pending_.empty() && !pending_.front().exchange);
  return step::Again{};
}

}  // namespace tenantry
