#include "proxy/services/failover.h"

#include <algorithm>

namespace tenantry {

Failover::Status Failover::status(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  Status status{active(), pinned_.has_value(), switches_, {}};
  for (const Period& period : clusters_) status.clusters.push_back({period.is_up, now - period.since});
  return status;
}

void Failover::update(std::span<const Clock::time_point> heard_at, FailoverTimes times,
                      Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  // A process that was not running has heard nobody.
  if (std::exchange(updated_at_, now) + longest_lapse < now) awake_since_ = now;
  for (size_t index = 0; index < clusters_.size(); ++index) {
    Period& period = clusters_[index];
    if (heard_at[index] + longest_lapse < now) {
      period = {false, std::max(heard_at[index], awake_since_)};
    } else if (!period.is_up) {
      period = {true, now};
    }
  }
  const bool has_failed = !clusters_[preferred_].is_up && now - clusters_[preferred_].since >= times.failover;
  for (size_t index = 0; index < (has_failed ? clusters_.size() : preferred_); ++index) {
    const Period& period = clusters_[index];
    if (!period.is_up || (!has_failed && heard_at[index] < period.since + times.failback)) continue;
    preferred_ = index;
    break;
  }
  apply();
}

void Failover::pin(std::optional<size_t> cluster) {
  const std::lock_guard lock(mutex_);
  pinned_ = cluster;
  apply();
}

void Failover::apply() {
  const size_t next = pinned_.value_or(preferred_);
  if (active_.exchange(next) != next) ++switches_;
}

}  // namespace tenantry
