// One client's talk with one broker: bytes in, bytes out, and replies kept in order. No I/O.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "protocol/frame.h"
#include "protocol/output.h"
#include "proxy/detached_listing.h"
#include "proxy/host.h"
#include "proxy/reception.h"
#include "proxy/step.h"
#include "tenancy/rules/known_writes.h"
#include "tenancy/rules/record_stream.h"
#include "tenancy/rules/rule.h"

namespace tenantry {

enum class Peer : uint8_t { client, broker };

class Conversation {
 public:
  /// Bounds the replies that a client can have the proxy wait for or hold. Beyond it, the client is not read.
  static constexpr size_t max_pending = 128;
  static constexpr size_t max_pending_weight = size_t{1} << 20U;
  /// Bounds the memory that one decoded request takes, at about 50 MB.
  static constexpr size_t max_request_values = 1'000'000;

  struct Outputs {
    Output& to_client;
    Output& to_broker;
  };

  explicit Conversation(Host& host) : host_(host), reception_(host) {}

  /// Takes at most one frame from the front of `input`. The outputs may borrow from it.
  Step feed(Peer from, std::string_view& input, Outputs outputs);
  /// Gives what an `Ask` from this side asked for.
  void answer(Peer from, const Ask& ask, std::shared_ptr<const TopicList> topics);
  void answer(Peer from, Hindrances deletions) { side(from).answers.deletions.merge(deletions); }

  /// How many of the next bytes from this side may go to the other unseen, and whether they end a frame.
  size_t passable(Peer from) const {
    if (repeats(from)) return repeating_->rest.passable();
    return side(from).stream ? side(from).stream->passable() : 0;
  }
  bool passable_ends_frame(Peer from) const { return passable(from) == frame_left(from); }
  /// Report what was moved, then call `feed`.
  void passed(Peer from, size_t size) {
    repeats(from) ? repeating_->rest.passed(size) : side(from).stream->passed(size);
  }
  /// What is still to come of a frame that is streaming.
  size_t frame_left(Peer from) const {
    if (repeats(from)) return repeating_->rest.frame_left();
    return side(from).stream ? side(from).stream->frame_left() : 0;
  }
  bool holds_room(Peer from) const { return side(from).room != nullptr; }

  size_t replies_awaited() const { return pending_.size(); }
  size_t writes_awaited() const { return writes_pending_; }
  /// Whether the broker may sit on a request that it has been sent, as it does on a fetch or a join.
  bool broker_may_linger() const;
  Clock::time_point throttled_until() const { return throttled_until_; }
  /// Takes no new request, so that those in flight can finish.
  void drain() { draining_ = true; }
  bool draining() const { return draining_; }

  Reception& reception() { return reception_; }
  const Reception& reception() const { return reception_; }

 private:
  struct Pending {
    std::optional<Exchange> exchange;  // absent for a reply that the proxy has made itself,
    std::string frame;                 // which is here
    size_t weight = 0;                 // roughly the memory that it keeps
    Clock::time_point sent_at;
    bool reusable = false;  // it came from `spare_pending`
  };
  struct Side {
    std::unique_ptr<RecordStream> stream;
    size_t streamed_size = 0;  // of the frame, as its length field gives it
    Answers answers;
    Output::Owner room;
    std::shared_ptr<DetachedListing> listing;
  };
  struct Producing {
    Exchange exchange;
    ProduceOutcome outcome;
    bool verdicts_hold = true;  // nothing has happened since it began that could change them
  };

  Side& side(Peer peer) { return peer == Peer::client ? from_client_ : from_broker_; }
  const Side& side(Peer peer) const { return peer == Peer::client ? from_client_ : from_broker_; }
  bool repeats(Peer from) const { return from == Peer::client && repeating_; }
  Context context_for(Peer from, Exchange& exchange);
  std::optional<Step> await_frame(Peer from, std::string_view input, size_t size);
  std::optional<Step> run_stream(Peer from, Exchange& exchange, std::string_view& input, Output& output);
  void charge(Action action, size_t bytes);
  void forget_verdicts();
  static std::list<Pending>& spare_pending();
  static step::Close malformed(Peer from, std::optional<Dialect> dialect, std::string_view fault);

  // conversation_requests.cpp
  Step on_request(std::string_view& input, Outputs outputs);
  std::optional<Step> check_size(std::string_view input, int32_t size) const;
  std::optional<Step> check_turn(const RequestHeader& header, const ApiRule* rule);
  Step on_decoded_request(Dialect dialect, const RequestHeader& header, Reader body, Outputs outputs);
  Step on_bare_token(std::string_view token, Output& to_client);
  Step on_own_request(Dialect dialect, int32_t correlation_id, const Value& request, Output& to_client);
  Step on_mapped_request(Dialect dialect, const RequestHeader& header, Value& request, Outputs outputs);
  void reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client);
  void send_own(std::string frame, Output& to_client);
  void await_reply(Exchange exchange);
  void start_waiting(Pending& pending);

  // conversation_produce.cpp
  Step on_produce(Dialect dialect, const RequestHeader& header, Reader body, std::string_view& input,
                  Outputs outputs);
  bool repeat_verdicts(Dialect dialect, const RequestHeader& header, Reader body, std::string_view& input,
                       Output& to_broker);
  Step continue_repeating(std::string_view& input, Output& to_broker);
  Step continue_produce(std::string_view& input, Outputs outputs);

  // conversation_replies.cpp
  Step on_reply(std::string_view& input, Output& to_client);
  Step map_reply(Exchange& exchange, Reader body, Output& to_client);
  Step decode_reply(Exchange& exchange, Reader body, Output& to_client);
  Step start_fetch(Reader body, std::string_view& input, Output& to_client);
  Step continue_fetch(std::string_view& input, Output& to_client);
  Step finish_reply(Output& to_client);

  Host& host_;
  Reception reception_;
  Side from_client_;
  Side from_broker_;
  std::unique_ptr<Producing> producing_;
  std::optional<KnownWrites::Begun> repeating_;
  std::list<Pending> repeated_;  // the one entry for that request, until it has all gone
  KnownWrites known_writes_;
  uint64_t known_under_ = 0;  // the reception's count of policies
  std::list<Pending> pending_;
  size_t pending_weight_ = 0;
  size_t writes_pending_ = 0;
  Clock::time_point throttled_until_;
  bool draining_ = false;
};

}  // namespace tenantry
