// Holds one connection to its home's byte rates. No I/O.
#pragma once

#include <optional>

#include "proxy/session/session_host.h"

namespace tenantry {

/// Each `hold` gives the time at which to ask again, or nothing once the frame may pass.
class Throttle {
 public:
  using Until = std::optional<Clock::time_point>;

  explicit Throttle(SessionHost& host) : host_(host) {}

  Until hold_write(const Quota& quota, size_t bytes) {
    if (quota.produce_bytes_per_second) return hold_write_at(*quota.produce_bytes_per_second, bytes);
    leave_line();
    return std::nullopt;
  }
  /// Once it passes, `most_bytes` is what the fetch may ask for.
  Until hold_fetch(const Quota& quota, std::optional<int64_t>& most_bytes);
  /// Fetches that were sent together would otherwise all be answered in full.
  Until hold_fetched(const Quota& quota, size_t bytes);

  /// Whether a request has been held for so long that its client may give up on the connection.
  bool is_overdue() const;
  /// That request has been answered without the broker, or its quota has gone.
  void leave_line() { waiting_.reset(); }
  /// For a reply's `throttle_time_ms`.
  int32_t advice_ms(const Quota& quota, Action action) const;
  /// The latest time that it has given.
  Clock::time_point held_until() const { return held_until_; }

 private:
  struct Waiting {
    TokenBucket::Place place;
    Clock::time_point since;
  };

  Until hold_write_at(int64_t rate, size_t bytes);
  Until wait_in_line(TokenBucket& bucket, int64_t rate, size_t bytes);
  Until retry_after(Clock::duration wait, bool is_first_try);
  void count(TokenBucket& bucket, int64_t rate);

  SessionHost& host_;
  std::optional<Waiting> waiting_;
  Clock::time_point held_until_;
};

}  // namespace tenantry
