// Lists one cluster's groups for the quota on them, as seldom as it can.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "cluster/admin/admin.h"
#include "cluster/broker_watch.h"
#include "tenancy/topics/group_quota.h"

namespace tenantry {

/// Thread-safe.
class GroupLister {
 public:
  GroupLister(const BrokerWatch& brokers, GroupQuota& quota) : brokers_(brokers), quota_(quota) {}

  /// Blocks until the quota has the outcome of a listing begun at or after `since`, so that those who wait
  /// together share one. It gives up once `asker` has expired.
  void refresh(Clock::time_point since, std::weak_ptr<const void> asker);

 private:
  const BrokerWatch& brokers_;
  GroupQuota& quota_;
  std::mutex mutex_;
  std::weak_ptr<const void> asker_;
  std::optional<ClusterAdmin> admin_;
  Clock::time_point asked_at_;
  Clock::time_point ended_at_;
};

}  // namespace tenantry
