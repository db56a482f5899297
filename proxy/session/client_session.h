// One client's session with one broker: bytes in, bytes out, and the next thing to do. No I/O.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "protocol/frame.h"
#include "proxy/session/authenticator.h"
#include "proxy/session/in_flight_requests.h"
#include "proxy/session/message_mapping.h"
#include "proxy/session/produce_forwarder.h"
#include "proxy/session/session_host.h"
#include "proxy/session/step.h"
#include "proxy/session/throttle.h"
#include "tenancy/rules/rule.h"

namespace tenantry {

class ClientSession {
 public:
  explicit ClientSession(SessionHost& host)
      : host_(host), authenticator_(host), throttle_(host, authenticator_), produce_(host, in_flight_) {}

  /// Takes at most one frame from the front of `input`. The outputs may borrow from it.
  Step feed(Peer from, std::string_view& input, Outputs outputs);
  /// Gives what a `Lookup` from this side asked for.
  void answer(Peer from, Answers answers);

  /// How many of the next bytes from this side may go to the other unseen, and whether they end a frame.
  size_t passable(Peer from) const {
    if (from == Peer::client) return produce_.is_busy() ? produce_.passable() : 0;
    return fetch_.stream ? fetch_.stream->passable() : 0;
  }
  bool passable_ends_frame(Peer from) const { return passable(from) == frame_left(from); }
  /// Report what was moved, then call `feed`.
  void passed(Peer from, size_t size) {
    from == Peer::client ? produce_.passed(size) : fetch_.stream->passed(size);
  }
  /// What is still to come of a frame that is streaming or being collected.
  size_t frame_left(Peer from) const {
    if (from == Peer::client && produce_.is_busy()) return produce_.frame_left();
    if (from == Peer::broker && fetch_.stream) return fetch_.stream->frame_left();
    return frame_of(from).large && lent_to_ != from ? frame_of(from).large->bytes_due() : 0;
  }
  /// Whether the request that is arriving takes room in the budget.
  bool request_holds_room() const { return produce_.holds_room() || request_.large; }
  /// Whether a request has been begun, or awaits its reply.
  bool is_busy() const { return !in_flight_.empty() || produce_.is_busy() || request_.large; }

  const InFlightRequests& in_flight() const { return in_flight_; }
  size_t replies_awaited() const { return in_flight_.size(); }
  Clock::time_point throttled_until() const { return throttle_.held_until(); }
  /// Has the rules judge its next write, since something beside the policy has changed.
  void forget_verdicts() { produce_.forget_verdicts(); }
  /// Takes no new request, so that those in flight can finish.
  void drain() { draining_ = true; }
  bool draining() const { return draining_; }

  Authenticator& authenticator() { return authenticator_; }

 private:
  /// What is kept of the frame that one side is sending.
  struct Frame {
    std::unique_ptr<Answers> answers;
    std::shared_ptr<LargeMessage> large;
    size_t streamed_size = 0;  // as its length field gives it
    bool is_charged = false;   // to the quota on requests
    bool within_quota = false;
    std::optional<int64_t> fetch_bytes;
  };

  Step on_request(std::string_view& input, Outputs outputs);
  std::optional<Step> check_size(std::string_view input, int32_t size);
  std::optional<Step> check_turn(const RequestHeader& header, const ApiRule* rule);
  Step begin_produce(Dialect dialect, const RequestHeader& header, Reader body, std::string_view& input,
                     Outputs outputs);
  std::optional<Step> check_sequences(Dialect dialect);
  Step continue_produce(std::string_view& input, Outputs outputs);
  std::optional<Step> hold_fetch(Dialect dialect, const RequestHeader& header, Reader body,
                                 Output& to_client);
  std::optional<Step> on_whole_request(Dialect dialect, const RequestHeader& header, Reader body,
                                       Outputs outputs);
  Step on_bare_token(std::string_view token, Output& to_client);
  Step on_login_request(Dialect dialect, int32_t correlation_id, const Value& request, Output& to_client);
  void reply(Dialect dialect, int32_t correlation_id, const Value& response, Output& to_client);

  Step on_reply(std::string_view& input, Output& to_client);
  std::optional<Step> on_whole_reply(Exchange& exchange, Reader body, Output& to_client);
  Step begin_fetch(Reader body, std::string_view& input, Output& to_client);
  Step continue_fetch(std::string_view& input, Output& to_client);
  Step finish_reply(Output& to_client);

  bool begin_large(Peer from, std::string_view& input, size_t size);
  Step continue_large_request(std::string_view& input, Outputs outputs);
  Step finish_large_request(Outputs outputs);
  Step continue_large_reply(std::string_view& input, Output& to_client);
  void lend_state(Peer from, Exchange exchange, Reservation working_room);
  std::optional<Step> take_state_back(Peer from, Dialect dialect);

  Frame& frame_of(Peer peer) { return peer == Peer::client ? request_ : reply_; }
  const Frame& frame_of(Peer peer) const { return peer == Peer::client ? request_ : reply_; }
  SessionState& state() { return *authenticator_.session(); }
  const Answers& answers_for(Peer from) const;
  Context context_for(Peer from, Exchange& exchange);
  int32_t throttle_ms_for(Api api);
  size_t decoded_bytes() const;
  std::optional<Step> count_decoded();

  SessionHost& host_;
  Authenticator authenticator_;
  Throttle throttle_;
  InFlightRequests in_flight_;
  ProduceForwarder produce_;
  StreamedFrame fetch_;
  Frame request_;
  Frame reply_;
  uint64_t verdicts_policy_ = 0;  // the authenticator's count of policies when `produce_` last began
  size_t state_bytes_ = 0;
  Reservation decoded_;
  size_t decoded_in_a_row_ = 0;  // bytes, since the input last ran out
  std::optional<Peer> lent_to_;  // whose large message has the session's state
  bool draining_ = false;
  bool client_keeps_order_ = false;  // as in `ProducerSequences`
};

}  // namespace tenantry
