// Passes one Produce request at a time on to the broker as its bytes arrive: by the verdicts that the rules
// have already given on this connection, or else through a stream that asks them. No I/O.
#pragma once

#include <memory>
#include <optional>

#include "proxy/session/in_flight_requests.h"
#include "proxy/session/streamed_frame.h"
#include "tenancy/rules/records/produce_cache.h"

namespace tenantry {

class ProduceForwarder {
 public:
  ProduceForwarder(SessionHost& host, InFlightRequests& in_flight) : host_(host), in_flight_(in_flight) {}

  /// `input` is at the frame's length, and `body` after its header. Then call `feed` until it gives `Again`.
  void begin(const SessionState& session, Dialect dialect, const RequestHeader& header, Reader body,
             std::string_view& input, Output& to_broker);
  Step feed(SessionState& session, const Answers& answers, std::string_view& input, Outputs outputs) {
    return cached_ ? feed_cached(input, outputs.to_broker) : feed_stream(session, answers, input, outputs);
  }
  /// Call whenever a verdict may have changed.
  void forget_verdicts();

  bool is_busy() const { return cached_ || streaming_; }
  bool is_streaming() const { return streaming_ != nullptr; }
  bool holds_room() const { return streaming_ && streaming_->frame.room; }
  size_t kept_bytes() const { return streaming_ ? streaming_->frame.stream->kept_bytes() : 0; }

  // These three are as in `RecordStream`, and only for while it is busy.
  size_t passable() const {
    return cached_ ? cached_->rest.passable() : streaming_->frame.stream->passable();
  }
  void passed(size_t size) { cached_ ? cached_->rest.passed(size) : streaming_->frame.stream->passed(size); }
  size_t frame_left() const {
    return cached_ ? cached_->rest.frame_left() : streaming_->frame.stream->frame_left();
  }

 private:
  struct Streaming {
    Exchange exchange;
    ProduceOutcome outcome{};
    StreamedFrame frame{};
    bool verdicts_hold = true;  // nothing has happened since it began that could change them
  };

  bool begin_cached(const SessionState& session, Dialect dialect, const RequestHeader& header, Reader body,
                    std::string_view& input, Output& to_broker);
  Step feed_cached(std::string_view& input, Output& to_broker);
  Step feed_stream(SessionState& session, const Answers& answers, std::string_view& input, Outputs outputs);

  SessionHost& host_;
  InFlightRequests& in_flight_;
  ProduceCache cache_;
  std::optional<ProduceCache::Begun> cached_;
  std::unique_ptr<Streaming> streaming_;
};

}  // namespace tenantry
