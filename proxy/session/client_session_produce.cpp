// Produce requests: through the stream, or by the verdicts that it gave before.
#include "proxy/session/client_session.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {

Step ClientSession::on_produce(Dialect dialect, const RequestHeader& header, Reader body,
                               std::string_view& input, Outputs outputs) {
  const size_t size = body.position() + body.left();
  if (const Throttle::Until until = throttle_.hold_write(quota(), size)) return step::Blocked{until};
  from_client_.streamed_size = size;
  if (std::exchange(known_under_, authenticator_.policies_seen()) != authenticator_.policies_seen())
    forget_verdicts();
  if (known_writes_.speaks(dialect) && repeat_verdicts(dialect, header, body, input, outputs.to_broker))
    return continue_repeating(input, outputs.to_broker);

  std::string rewritten;
  Writer writer(rewritten);
  write_request_header(writer, dialect, header.correlation_id, header.client_id);
  producing_ = std::make_unique<Producing>(Producing{Exchange(dialect, header.correlation_id), {}});
  from_client_.stream = make_produce_stream(dialect, body.left(), rewritten, producing_->outcome);
  input.remove_prefix(frame_length_size + body.position());
  return continue_produce(input, outputs);
}

/// False if the request needs the stream.
bool ClientSession::repeat_verdicts(Dialect dialect, const RequestHeader& header, Reader body,
                                    std::string_view& input, Output& to_broker) {
  std::list<Pending>& spare = spare_pending();
  if (spare.empty()) spare.push_front({.exchange = Exchange(dialect, 0), .reusable = true});
  std::optional<Exchange>& exchange = spare.front().exchange;
  std::vector<Asked> names = std::move(exchange->asked);
  std::vector<SentBatch> batches = std::move(exchange->batches);
  batches.clear();
  exchange.emplace(dialect, header.correlation_id).asked = std::move(names);
  exchange->batches = std::move(batches);

  const bool whole = input.size() >= frame_length_size + from_client_.streamed_size;
  repeating_ = known_writes_.begin(header, body, whole, *exchange, to_broker);
  if (!repeating_) return false;
  if (exchange->asked.size() > 1) exchange->index_names();
  repeated_.splice(repeated_.end(), spare, spare.begin());
  input.remove_prefix(frame_length_size + body.position());
  return true;
}

Step ClientSession::continue_repeating(std::string_view& input, Output& to_broker) {
  const LastRun::Status status = repeating_->rest.feed(input, to_broker);
  if (status == LastRun::Status::starved) return step::NeedBytes{};
  if (status == LastRun::Status::failed)
    return malformed(Peer::client, repeated_.front().exchange->dialect, "it ends before its last field");
  if (repeating_->wants_reply) {
    pending_.splice(pending_.end(), repeated_);
    start_waiting(pending_.back());
  } else {
    spare_pending().splice(spare_pending().begin(), repeated_);
  }
  repeating_.reset();
  return step::Again{};
}

Step ClientSession::continue_produce(std::string_view& input, Outputs outputs) {
  Exchange& exchange = producing_->exchange;
  if (std::optional<Step> wait = run_stream(Peer::client, exchange, input, outputs.to_broker))
    return std::move(*wait);

  const std::unique_ptr<Producing> done = std::move(producing_);
  session_bytes_ = authenticator_.session()->footprint();
  if (!exchange.refused.empty()) {
    forget_verdicts();
  } else if (done->verdicts_hold && done->outcome.keeps_producer_ids) {
    known_writes_.learn(exchange, done->outcome.topic_ids);
  }
  if (!done->outcome.wants_reply) {
    // As Kafka does: with no reply to carry an error, closing is the only way to tell the producer.
    if (!exchange.refused.empty()) return step::Close{"a write with acks=0 was refused"};
  } else if (from_client_.stream->forwarded()) {
    exchange.index_names();
    await_reply(std::move(exchange));
  } else {
    Value response = new_response(Api::produce);
    merge_refused(exchange, response);
    reply(exchange.dialect, exchange.correlation_id, response, outputs.to_client);
  }
  return step::Again{};
}

}  // namespace tenantry
