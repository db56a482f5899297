// One client's talk with one broker: bytes in, bytes out, and replies kept in order. No I/O.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "protocol/frame.h"
#include "protocol/output.h"
#include "proxy/session/authenticator.h"
#include "proxy/session/message_mapping.h"
#include "proxy/session/session_host.h"
#include "proxy/session/step.h"
#include "proxy/session/throttle.h"
#include "tenancy/rules/records/known_writes.h"
#include "tenancy/rules/records/record_stream.h"
#include "tenancy/rules/rule.h"

namespace tenantry {

enum class Peer : uint8_t { client, broker };

class ClientSession {
 public:
  /// Bounds the replies that a client can have the proxy wait for or hold. Beyond it, the client is not read.
  static constexpr size_t max_pending = 128;
  static constexpr size_t max_pending_weight = size_t{1} << 20U;
  /// A message beyond either is mapped on another thread. Only a larger frame needs room in the budget.
  static constexpr size_t small_frame = size_t{64} << 10U;
  static constexpr size_t few_values = 5000;

  struct Outputs {
    Output& to_client;
    Output& to_broker;
  };

  explicit ClientSession(SessionHost& host) : host_(host), authenticator_(host), throttle_(host) {}

  /// Takes at most one frame from the front of `input`. The outputs may borrow from it.
  Step feed(Peer from, std::string_view& input, Outputs outputs);
  /// Gives what an `Lookup` from this side asked for.
  void answer(Peer from, Answers answers);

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
  /// What is still to come of a frame that is streaming or being collected.
  size_t frame_left(Peer from) const {
    if (repeats(from)) return repeating_->rest.frame_left();
    if (side(from).stream) return side(from).stream->frame_left();
    return side(from).large && lent_by_ != from ? side(from).large->bytes_due() : 0;
  }
  bool holds_room(Peer from) const { return side(from).room || side(from).large; }
  /// Whether a request has been begun, or awaits its reply.
  bool is_busy() const {
    return !pending_.empty() || repeating_ || from_client_.stream || from_client_.large;
  }

  size_t replies_awaited() const { return pending_.size(); }
  size_t writes_awaited() const { return writes_pending_; }
  /// Whether the broker may sit on a request that it has been sent, as it does on a fetch or a join.
  bool broker_may_linger() const;
  Clock::time_point throttled_until() const { return throttle_.held_until(); }
  /// Takes no new request, so that those in flight can finish.
  void drain() { draining_ = true; }
  bool draining() const { return draining_; }

  Authenticator& authenticator() { return authenticator_; }
  const Authenticator& authenticator() const { return authenticator_; }

 private:
  struct Pending {
    std::optional<Exchange> exchange{};           // absent for a reply that the proxy has made itself,
    std::string frame{};                          // which is here,
    std::shared_ptr<const LargeMessage> large{};  // or here
    size_t weight = 0;                            // roughly the memory that it keeps
    Clock::time_point sent_at{};
    bool has_refusals = false;
    bool reusable = false;  // it came from `spare_pending`
  };
  struct Side {
    std::unique_ptr<RecordStream> stream;
    size_t streamed_size = 0;  // of the frame, as its length field gives it
    Answers answers;
    Output::Owner room;  // a stream's
    std::shared_ptr<LargeMessage> large;
    bool within_quota = false;
    std::optional<int64_t> fetch_bytes;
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
  const Quota& quota() const { return authenticator_.session()->principal.home().quota; }
  int32_t throttle_ms_for(const Exchange& exchange) const;
  size_t decoded_bytes() const;
  std::optional<Step> count_decoded();
  std::optional<Step> run_stream(Peer from, Exchange& exchange, std::string_view& input, Output& output);
  void forget_verdicts();
  static std::list<Pending>& spare_pending();
  static step::Close malformed(Peer from, std::optional<Dialect> dialect, std::string_view fault);

  // conversation_requests.cpp
  Step on_request(std::string_view& input, Outputs outputs);
  std::optional<Step> check_size(std::string_view input, int32_t size);
  std::optional<Step> check_turn(const RequestHeader& header, const ApiRule* rule);
  std::optional<Step> hold_fetch(Dialect dialect, const RequestHeader& header, Reader body,
                                 Output& to_client);
  std::optional<Step> on_decoded_request(Dialect dialect, const RequestHeader& header, Reader body,
                                         Outputs outputs);
  Step on_bare_token(std::string_view token, Output& to_client);
  Step on_own_request(Dialect dialect, int32_t correlation_id, const Value& request, Output& to_client);
  std::optional<Step> on_mapped_request(Dialect dialect, const RequestHeader& header, Value& request,
                                        Outputs outputs);
  void reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client);
  void send_own(Pending own, Output& to_client);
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
  std::optional<Step> map_reply(Exchange& exchange, Reader body, Output& to_client);
  Step start_fetch(Reader body, std::string_view& input, Output& to_client);
  Step continue_fetch(std::string_view& input, Output& to_client);
  Step finish_reply(Output& to_client);

  // conversation_large.cpp
  std::optional<Step> begin_large(Peer from, std::string_view& input, size_t size);
  bool try_reserving(Reservation& room, Peer from, size_t size) const;
  static bool collect(LargeMessage& large, std::string_view& input);
  void lend(Peer from, Exchange exchange, Reservation working_room);
  std::optional<Step> take_back(Peer from, Dialect dialect);
  Step continue_large_request(std::string_view& input, Outputs outputs);
  Step finish_large_request(Outputs outputs);
  Step continue_large_reply(std::string_view& input, Output& to_client);

  SessionHost& host_;
  Authenticator authenticator_;
  Throttle throttle_;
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
  size_t refusals_pending_ = 0;
  size_t session_bytes_ = 0;
  Reservation decoded_;
  size_t decoded_in_a_row_ = 0;  // bytes, since the input last ran out
  std::optional<Peer> lent_by_;  // whose large message has the session
  bool draining_ = false;
};

}  // namespace tenantry
