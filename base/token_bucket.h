// A byte rate that all of a home's connections share.
#pragma once

#include <cstdint>
#include <mutex>

#include "base/time.h"

namespace tenantry {

/// Debt is kept in bytes, and each call gives the rate in bytes a second, so a new quota applies to old debt
/// at once. Thread-safe.
class TokenBucket {
 public:
  /// A place in line: how many bytes had been spent when it was taken.
  using Place = int64_t;

  Place take_place() const;
  /// How long until all that was spent before `place` is paid for, and the debt is at most a second's worth.
  /// If that is now, the bytes are spent.
  Clock::duration try_spend(int64_t bytes, Place place, int64_t rate, Clock::time_point now);
  void spend(int64_t bytes, int64_t rate, Clock::time_point now);
  /// How long until there is no debt.
  Clock::duration delay(int64_t rate, Clock::time_point now);
  /// Whether it is as good as new, at the last rate that it was given.
  bool is_at_rest(Clock::time_point now) const;

 private:
  void refill(int64_t rate, Clock::time_point now);
  Clock::duration time_for(double bytes) const;
  Clock::duration wait_for(Place place) const;

  mutable std::mutex mutex_;
  int64_t spent_ = 0;
  double debt_ = 0;  // negative for what is saved up
  double rate_ = 1;
  Clock::time_point refilled_at_;
};

}  // namespace tenantry
