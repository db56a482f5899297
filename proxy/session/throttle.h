// Holds one connection to the rates of its client, its home and its tenant. No I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "proxy/session/authenticator.h"
#include "proxy/session/in_flight_requests.h"
#include "proxy/session/session_host.h"

namespace tenantry {

/// Only for after the login. Each `hold` gives the time at which to ask again, or nothing once the frame may
/// pass, and is then charged.
class Throttle {
 public:
  using Until = std::optional<Clock::time_point>;

  Throttle(SessionHost& host, const Authenticator& authenticator)
      : host_(host), authenticator_(authenticator) {}

  /// Comes before the next two. `input` is at the request's frame, and has what has been read behind it.
  Until hold_request(Api api, std::string_view input) {
    // With no quota too, since an operator may impose one at any time.
    if (api != Api::produce && !has_member_) has_member_ = is_from_member(api);
    if (limits(QuotaType::request) || muted_until_) return hold_limited_request(api, input);
    leave_line();
    return std::nullopt;
  }
  Until hold_write(size_t bytes) {
    if (limits(QuotaType::produce)) return hold_limited_write(bytes);
    leave_line();
    return std::nullopt;
  }
  /// Once it passes, `most_bytes` is what the fetch may ask for.
  Until hold_fetch(std::optional<int64_t>& most_bytes);
  /// Fetches that were sent together would otherwise all be answered in full.
  Until hold_fetched(size_t bytes);
  /// For a reply with a new id, since only the broker knows whether a transactional id gets one.
  Until hold_producer_id(const InFlightRequests& in_flight);
  /// Later requests wait this long, or until the partition changes are paid for.
  void mute(Clock::duration time) { muted_until_ = host_.now() + time; }

  /// Whether a request has been held for so long that its client may give up on the connection.
  bool is_overdue() const;
  /// That request has been answered without the broker, or its quota has gone.
  void leave_line() { waiting_.reset(); }
  /// For a reply's `throttle_time_ms`.
  int32_t advice_ms(QuotaType type) { return limits(type) ? limited_advice_ms(type) : 0; }
  /// The latest time that it has given.
  Clock::time_point held_until() const { return held_until_; }

 private:
  struct Waiting {
    QuotaAccounts::Places places;
    Clock::time_point since;
  };

  bool limits(QuotaType type) {
    if (policy_ != authenticator_.policies_seen()) follow_policy();
    return limits_[type];
  }
  static bool is_from_member(Api api);
  void follow_policy();
  const Principal& principal() const { return authenticator_.session()->principal; }

  Until hold_limited_request(Api api, std::string_view input);
  Until hold_limited_write(size_t bytes);
  int32_t limited_advice_ms(QuotaType type) const;
  Clock::duration mute_left();
  Clock::time_point deadline_for(Api api, std::string_view input);
  Clock::duration try_spend(QuotaType type, size_t tokens);
  Until wait_in_line(QuotaType type, Clock::duration wait);
  Clock::time_point retry_after(Clock::duration wait, bool is_first_try);
  void count(QuotaType type);

  SessionHost& host_;
  const Authenticator& authenticator_;
  uint64_t policy_ = UINT64_MAX;  // the authenticator's count of policies when `limits_` was worked out
  ByQuotaType<bool> limits_;
  bool is_new_ = true;       // no request has passed
  bool has_member_ = false;  // a group's member uses the connection
  std::optional<Waiting> waiting_;
  Until held_since_;  // when a request was first held since the last heartbeat or commit
  Until muted_until_;
  Clock::time_point held_until_;
};

}  // namespace tenantry
