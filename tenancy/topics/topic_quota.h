// Counts topics and partitions against the quotas of their namespace and its tenant.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.h"
#include "tenancy/principal.h"
#include "tenancy/topics/storage_quota.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

inline bool limits_topics(const Quota& quota) {
  return quota.topics || quota.partitions;
}
inline bool limits_topics(const Namespace& space) {
  return limits_topics(space.effective.quota) || limits_topics(space.effective.tenant_quota);
}
/// Whether a topic that left the namespace with its data would get out from under a quota.
inline bool limits_stored_topics(const Namespace& space) {
  return limits_topics(space) || limits_storage(space);
}

/// A topic list lags behind the requests on their way to Kafka, so this also counts what it has
/// admitted lately. Thread-safe.
class TopicQuota {
 public:
  struct Growth {
    const Topic& topic;
    int64_t partitions;  // in all, once it is made or grown
    bool dry_run;
  };

  /// A namespace's topics, counted once for all those of one request.
  struct Tally {
    const TopicList* existing = nullptr;
    uint64_t claims_seen = 0;
    std::map<std::string, int64_t, std::less<>> topics{};
    int64_t partitions = 0;
    // In the tenant's other namespaces, if it has a quota.
    int64_t other_topics = 0;
    int64_t other_partitions = 0;
  };

  std::optional<Refusal> admit(const Policy& policy, const TopicList& existing, const Growth& growth,
                               Clock::time_point now, Tally& tally);
  /// Kafka refused the topic, or deleted it.
  void release(ClusterNameView cluster_name);

 private:
  struct Claim {
    int64_t partitions;
    Clock::time_point lapses;
  };

  Tally count_alone(const Policy& policy, const Namespace& space, const TopicList& existing) const;
  Tally count(const Policy& policy, const Namespace& space, const TopicList& existing, Clock::time_point now);

  std::mutex mutex_;
  uint64_t claims_made_ = 0;
  std::map<std::string, Claim, std::less<>> claims_;
};

}  // namespace tenantry
