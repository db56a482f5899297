// Counts one cluster's groups against the quotas of their namespace and its tenant.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/time.h"
#include "tenancy/principal.h"

namespace tenantry {

inline bool limits_groups(const Namespace& space) {
  return space.effective.quota.groups || space.effective.tenant_quota.groups;
}

/// A list lags behind the requests on their way to Kafka, so this also counts what it has admitted lately.
/// Thread-safe.
class GroupQuota {
 public:
  using Ids = std::set<std::string, std::less<>>;

  /// With no `ids`, the brokers did not all answer, and the last list stays.
  void take_list(std::optional<Ids> ids, Clock::time_point asked_at);
  /// Whether the group may be taken to exist with no new list.
  bool knows(ClusterNameView id, Clock::time_point now) const;
  /// For use just after `take_list`.
  std::optional<Refusal> admit(const Policy& policy, const Namespace& home, ClusterNameView id,
                               Clock::time_point now);

 private:
  std::optional<Refusal> check_room(const Policy& policy, const Namespace& home) const;

  mutable std::mutex mutex_;
  std::optional<Ids> listed_;
  Clock::time_point asked_at_;
  bool is_current_ = false;
  std::map<std::string, Clock::time_point, std::less<>> claims_;  // with when each lapses
};

}  // namespace tenantry
