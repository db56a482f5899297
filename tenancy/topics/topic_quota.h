// Counts topics and partitions against their namespace's quota.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.h"
#include "tenancy/principal.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

inline bool limits_topics(const Namespace& space) {
  return space.quota.topics || space.quota.partitions;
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

  void count(const Policy& policy, const Namespace& space, const TopicList& existing, Clock::time_point now,
             Tally& tally);

  std::mutex mutex_;
  uint64_t claims_made_ = 0;
  std::map<std::string, Claim, std::less<>> claims_;
};

}  // namespace tenantry
