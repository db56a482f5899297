#include "control/state/state_topic.h"

#include <spdlog/spdlog.h>

#include "control/state/own_topic.h"

namespace tenantry {
namespace {

void create(ClusterAdmin& cluster, const std::string& name) {
  const int32_t replicas = wanted_replicas(cluster);
  create_own_topic(cluster, "the state topic", {name, 1, replicas, {{"cleanup.policy", "compact"}}},
                   {{"segment.bytes", "16777216"},  // only closed segments are compacted
                    {"max.message.bytes", "1048588"},
                    {"delete.retention.ms", "86400000"},
                    {"min.insync.replicas", replicas == 3 ? "2" : "1"},
                    {"unclean.leader.election.enable", "false"}});
}

}  // namespace

std::string open_state_topic(ClusterAdmin& cluster, const std::string& name, bool may_create) {
  TopicFactsByName found = cluster.topics_named({name});
  if (found.empty() && may_create) {
    create(cluster, name);
    found = cluster.topics_named({name});
  }
  if (found.empty()) {
    throw std::runtime_error(
        may_create
            ? "it is being created"
            : "it has been deleted; save what this replica knows with `policy export`, then restart it");
  }
  const TopicFacts& facts = found.begin()->second;
  if (facts.partitions != 1)
    throw std::runtime_error(fmt::format("it has {} partitions, and must have one", facts.partitions));
  const auto settings = cluster.settings_of({name});
  if (settings.empty()) throw std::runtime_error("its settings cannot be read yet");
  const auto policy = settings.begin()->second.find("cleanup.policy");
  if (policy == settings.begin()->second.end() || policy->second != "compact") {
    throw std::runtime_error("Kafka would delete its old records; set cleanup.policy=compact on it");
  }
  // A cluster that was still starting had fewer brokers to put it on.
  if (const int32_t wanted = wanted_replicas(cluster); facts.replication_factor < wanted) {
    spdlog::warn(
        "the state topic {} has {} replicas where it could have {}; add them with kafka-reassign-partitions",
        name, facts.replication_factor, wanted);
  }
  return facts.id;
}

}  // namespace tenantry
