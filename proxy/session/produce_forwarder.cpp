#include "proxy/session/produce_forwarder.h"

#include "tenancy/rules/mapping.h"

namespace tenantry {

void ProduceForwarder::begin(const SessionState& session, Dialect dialect, const RequestHeader& header,
                             Reader body, std::string_view& input, Output& to_broker) {
  if (cache_.speaks(dialect) && begin_cached(session, dialect, header, body, input, to_broker)) return;
  std::string rewritten;
  Writer writer(rewritten);
  write_request_header(writer, dialect, header.correlation_id, header.client_id);
  auto streaming = std::make_unique<Streaming>(Streaming{Exchange(dialect, header.correlation_id)});
  streaming->frame.stream = make_produce_stream(dialect, body.left(), rewritten, streaming->outcome);
  streaming_ = std::move(streaming);
  input.remove_prefix(frame_length_size + body.position());
}

/// False if the request needs the stream.
bool ProduceForwarder::begin_cached(const SessionState& session, Dialect dialect, const RequestHeader& header,
                                    Reader body, std::string_view& input, Output& to_broker) {
  const bool whole = input.size() >= frame_length_size + body.position() + body.left();
  Exchange& exchange = in_flight_.stage(dialect, header.correlation_id);
  cached_ = cache_.begin(header, body, whole, exchange, to_broker, &session);
  if (!cached_) {
    in_flight_.drop_staged();
    return false;
  }
  if (exchange.names.size() > 1) exchange.index_names();
  input.remove_prefix(frame_length_size + body.position());
  return true;
}

Step ProduceForwarder::feed_cached(std::string_view& input, Output& to_broker) {
  const ProduceTail::Status status = cached_->rest.feed(input, to_broker);
  if (status == ProduceTail::Status::starved) return step::NeedBytes{};
  if (status == ProduceTail::Status::failed)
    return step::malformed(Peer::client, in_flight_.staged().dialect, "it ends before its last field");
  cached_->wants_reply ? in_flight_.add_staged(host_.now()) : in_flight_.drop_staged();
  cached_.reset();
  return step::Again{};
}

Step ProduceForwarder::feed_stream(SessionState& session, const Answers& answers, std::string_view& input,
                                   Outputs outputs) {
  Exchange& exchange = streaming_->exchange;
  Context context{.session = session,
                  .environment = host_.environment(),
                  .exchange = exchange,
                  .answers = answers,
                  .on_worker = true};
  if (std::optional<Step> wait =
          streaming_->frame.feed(Peer::client, host_, context, input, outputs.to_broker))
    return std::move(*wait);

  const std::unique_ptr<Streaming> done = std::move(streaming_);
  if (!exchange.refused.empty()) {
    forget_verdicts();
  } else if (done->verdicts_hold && done->outcome.keeps_producer_ids) {
    cache_.learn(exchange, done->outcome.topic_ids);
  }
  if (!done->outcome.wants_reply) {
    // As Kafka does: with no reply to carry an error, closing is the only way to tell the producer.
    if (!exchange.refused.empty()) return step::Close{"a write with acks=0 was refused"};
  } else if (done->frame.stream->forwarded()) {
    exchange.index_names();
    in_flight_.add(std::move(exchange), host_.now());
  } else {
    Value response = new_response(Api::produce);
    merge_refused(exchange, response);
    std::string frame;
    write_response(frame, exchange.dialect, exchange.correlation_id, response);
    in_flight_.add_reply(std::move(frame), outputs.to_client);
  }
  return step::Again{};
}

void ProduceForwarder::forget_verdicts() {
  cache_.forget();
  if (streaming_) streaming_->verdicts_hold = false;
}

}  // namespace tenantry
