// A rate that many threads share, with no lock.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/time.h"

namespace tenantry {

/// Debt is kept in tokens, and each call gives the rate, so a new quota applies to old debt at once. A call
/// that meets another's refill half-way sees too much debt, and never too little.
class TokenBucket {
 public:
  struct Rate {
    double per_second;
    double burst;  // the most tokens that can be saved up
  };
  /// A place in line: how many tokens had been spent when it was taken.
  using Place = int64_t;
  static constexpr Place end_of_line = INT64_MAX;

  int64_t spent() const { return spent_; }
  /// How long until all that was spent before `place` is paid for, and the debt is at most a second's worth.
  /// If that is now, the tokens are spent.
  Clock::duration try_spend(int64_t tokens, Place place, Rate rate, Clock::time_point now);
  void spend(int64_t tokens, Rate rate, Clock::time_point now);
  void give_back(int64_t tokens) { spent_ -= tokens; }
  /// For tokens that were spent elsewhere.
  void owe(int64_t tokens, Rate rate, Clock::time_point now);
  void forgive_beyond(double debt);
  /// How long until there would be no debt, if `more` were spent.
  Clock::duration delay(Rate rate, Clock::time_point now, int64_t more = 0);
  /// Whether it is as good as new, at the last rate that it was given.
  bool is_at_rest(Clock::time_point now) const;

 private:
  /// Gives the tokens that have been paid for by now.
  double refill(Rate rate, Clock::time_point now);

  std::atomic<int64_t> spent_ = 0;
  std::atomic<double> paid_ = 0;
  std::atomic<Clock::time_point> refilled_at_ = Clock::time_point(-std::chrono::hours(24));
  std::atomic<float> last_per_second_ = 1;
  std::atomic<float> last_burst_ = 0;
};

}  // namespace tenantry
