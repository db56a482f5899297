#include "control/billing/usage_topics.h"

#include <stdexcept>

#include "control/state/own_topic.h"

namespace tenantry {

void open_usage_topic(ClusterAdmin& cluster, const std::string& name, bool may_create) {
  const auto settings = cluster.settings_of({name});
  if (!settings.empty()) {
    const auto policy = settings.begin()->second.find("cleanup.policy");
    if (policy != settings.begin()->second.end() && policy->second == "compact") return;
    throw std::runtime_error("Kafka would delete the old records of " + name +
                             "; set cleanup.policy=compact on it");
  }
  if (!may_create) return;
  const int32_t replicas = wanted_replicas(cluster);
  create_own_topic(cluster, "the usage topic", {name, 1, replicas, {{"cleanup.policy", "compact"}}},
                   {{"compression.type", "zstd"},
                    {"message.timestamp.type", "LogAppendTime"},
                    {"min.compaction.lag.ms", "600000"},  // a bill that is being made needs erased pages
                    {"segment.bytes", "16777216"},        // only closed segments are compacted
                    {"max.message.bytes", "1048588"},
                    {"min.insync.replicas", replicas == 3 ? "2" : "1"}});
}

}  // namespace tenantry
