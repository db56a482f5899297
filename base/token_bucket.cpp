#include "base/token_bucket.h"

#include <algorithm>

namespace tenantry {
namespace {

using Seconds = std::chrono::duration<double>;

/// Those who took their places together may go together, but only until they owe this much.
constexpr Seconds most_debt{1};
/// In between, spending takes one atomic write.
constexpr std::chrono::milliseconds refill_interval{1};

static_assert(std::atomic<double>::is_always_lock_free &&
              std::atomic<Clock::time_point>::is_always_lock_free);

template <typename Change>
void update(std::atomic<double>& value, Change change) {
  for (double old = value; !value.compare_exchange_weak(old, change(old));) {
  }
}

Clock::duration time_for(double tokens, TokenBucket::Rate rate) {
  if (tokens <= 0) return Clock::duration::zero();
  constexpr Seconds longest = std::chrono::hours(24 * 365);
  return std::chrono::round<std::chrono::microseconds>(std::min(Seconds(tokens / rate.per_second), longest));
}

}  // namespace

double TokenBucket::refill(Rate rate, Clock::time_point now) {
  const auto earned_since = [&](Clock::time_point then) {
    // Each worker reads the clock once in a turn, so another's `now` may be later.
    return now > then ? Seconds(now - then).count() * rate.per_second : 0;
  };
  if (Clock::time_point before = refilled_at_; now - before >= refill_interval) {
    const double most = static_cast<double>(spent_) + rate.burst;
    if (refilled_at_.compare_exchange_strong(before, now)) {
      update(paid_, [&](double paid) { return std::min(paid + earned_since(before), most); });
      last_per_second_.store(static_cast<float>(rate.per_second), std::memory_order_relaxed);
      last_burst_.store(static_cast<float>(rate.burst), std::memory_order_relaxed);
    }
  }
  const double paid = paid_;  // before the time, or a refill in between would count twice
  return paid + earned_since(refilled_at_);
}

Clock::duration TokenBucket::try_spend(int64_t tokens, Place place, Rate rate, Clock::time_point now) {
  const double paid = refill(rate, now);
  int64_t before = spent_;
  do {
    const auto behind = static_cast<double>(before > place ? before - place : 0);
    const Clock::duration wait = time_for(
        static_cast<double>(before) - paid - std::min(behind, most_debt.count() * rate.per_second), rate);
    if (wait > Clock::duration::zero()) return wait;
  } while (!spent_.compare_exchange_weak(before, before + tokens));
  return Clock::duration::zero();
}

void TokenBucket::spend(int64_t tokens, Rate rate, Clock::time_point now) {
  refill(rate, now);
  spent_ += tokens;
}

void TokenBucket::owe(int64_t tokens, Rate rate, Clock::time_point now) {
  refill(rate, now);
  update(paid_, [&](double paid) { return paid - static_cast<double>(tokens); });
}

void TokenBucket::forgive_beyond(double debt) {
  update(paid_, [&](double paid) { return std::max(paid, static_cast<double>(spent_) - debt); });
}

Clock::duration TokenBucket::delay(Rate rate, Clock::time_point now, int64_t more) {
  if (more == 0 && static_cast<double>(spent_) <= paid_) return Clock::duration::zero();
  const double paid = refill(rate, now);
  return time_for(static_cast<double>(spent_ + more) - paid, rate);
}

bool TokenBucket::is_at_rest(Clock::time_point now) const {
  const double lacking = static_cast<double>(spent_) - paid_ + last_burst_;
  return Seconds(now - refilled_at_.load()).count() * last_per_second_ >= lacking;
}

}  // namespace tenantry
