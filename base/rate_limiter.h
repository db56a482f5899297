// A rate with a burst, kept as the one moment at which all that was spent is paid for.
#pragma once

#include <algorithm>

#include "base/text.h"
#include "base/time.h"

namespace tenantry {

class RateLimiter {
 public:
  /// Up to `burst` of unused time can be saved up. Returns how far ahead of the rate the spender now is.
  Clock::duration spend(Clock::duration cost, Clock::duration burst, Clock::time_point now) {
    paid_until_ = std::max(paid_until_, now - burst) + cost;
    return std::max(paid_until_ - now, Clock::duration::zero());
  }

  /// Whether `cost` could be spent without getting ahead of the rate.
  bool covers(Clock::duration cost, Clock::time_point now) const { return paid_until_ + cost <= now; }

 private:
  Clock::time_point paid_until_ = Clock::time_point::min();
};

/// A limiter for each key. One that has saved up its whole burst is as good as new, and is forgotten in
/// time.
class RateLimiters {
 public:
  explicit RateLimiters(Clock::duration burst) : burst_(burst) {}

  Clock::duration spend(const std::string& key, Clock::duration cost, Clock::time_point now) {
    return find(key, now).spend(cost, burst_, now);
  }

  /// Spends all that is saved up.
  void use_up(const std::string& key, Clock::time_point now) { find(key, now).spend({}, {}, now); }

  bool covers(const std::string& key, Clock::duration cost, Clock::time_point now) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() || found->second.covers(cost, now);
  }

  size_t size() const { return by_key_.size(); }

 private:
  static constexpr size_t least_sweep = 64;

  RateLimiter& find(const std::string& key, Clock::time_point now) {
    if (by_key_.size() >= sweep_at_) {
      std::erase_if(by_key_, [&](const auto& entry) { return entry.second.covers(burst_, now); });
      sweep_at_ = 2 * by_key_.size() + least_sweep;
    }
    return by_key_[key];
  }

  Clock::duration burst_;
  TextMap<RateLimiter> by_key_;
  size_t sweep_at_ = least_sweep;
};

}  // namespace tenantry
