// A rate with a burst, kept as the one moment at which all that was spent is paid for.
#pragma once

#include <algorithm>

#include "tenancy/topic_list.h"

namespace tenantry {

class Allowance {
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

}  // namespace tenantry
