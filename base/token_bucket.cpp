#include "base/token_bucket.h"

#include <algorithm>

namespace tenantry {
namespace {

using Seconds = std::chrono::duration<double>;

/// How much unused quota can be saved up. More would let a tenant run well over its rate for a moment.
constexpr Seconds burst{0.25};
/// Those who took their places together may go together, but only until they owe this much.
constexpr Seconds most_debt{1};

}  // namespace

void TokenBucket::refill(int64_t rate, Clock::time_point now) {
  rate_ = static_cast<double>(rate);
  // Each worker reads the clock once in a turn, so another's `now` may be later.
  const Seconds passed = std::max(now, refilled_at_) - refilled_at_;
  debt_ = std::max(debt_ - passed.count() * rate_, -burst.count() * rate_);
  refilled_at_ = std::max(now, refilled_at_);
}

Clock::duration TokenBucket::time_for(double bytes) const {
  return bytes < 1 ? Clock::duration::zero() : std::chrono::round<Clock::duration>(Seconds(bytes / rate_));
}

Clock::duration TokenBucket::wait_for(Place place) const {
  return time_for(debt_ - std::min(static_cast<double>(spent_ - place), most_debt.count() * rate_));
}

TokenBucket::Place TokenBucket::take_place() const {
  const std::lock_guard lock(mutex_);
  return spent_;
}

Clock::duration TokenBucket::try_spend(int64_t bytes, Place place, int64_t rate, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  refill(rate, now);
  const Clock::duration wait = wait_for(place);
  if (wait == Clock::duration::zero()) {
    spent_ += bytes;
    debt_ += static_cast<double>(bytes);
  }
  return wait;
}

void TokenBucket::spend(int64_t bytes, int64_t rate, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  refill(rate, now);
  spent_ += bytes;
  debt_ += static_cast<double>(bytes);
}

Clock::duration TokenBucket::delay(int64_t rate, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  refill(rate, now);
  return time_for(debt_);
}

bool TokenBucket::is_at_rest(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  return Seconds(now - refilled_at_).count() >= debt_ / rate_ + burst.count();
}

}  // namespace tenantry
