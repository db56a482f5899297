#include "control/state/state_topic.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "http/api_error.h"

namespace tenantry {
namespace {

int32_t wanted_replicas(ClusterAdmin& cluster) {
  return static_cast<int32_t>(std::min<size_t>(cluster.broker_ids().size(), 3));
}

bool may_be_about_settings(ErrorCode error) {
  constexpr ErrorCode invalid_config{40};
  return error == ErrorCode::policy_violation || error == invalid_config ||
         error == ErrorCode::invalid_request;
}

/// Managed clusters refuse some settings, and do not say which in a form that can be relied on. So the sets
/// of them are tried in turn, those with the weightier settings first.
void create(ClusterAdmin& cluster, const std::string& name) {
  const int32_t replicas = wanted_replicas(cluster);
  // The lightest first.
  const std::vector<std::pair<std::string, std::string>> wanted{
      {"segment.bytes", "16777216"},  // only closed segments are compacted
      {"max.message.bytes", "1048588"},
      {"delete.retention.ms", "86400000"},
      {"min.insync.replicas", replicas == 3 ? "2" : "1"},
      {"unclean.leader.election.enable", "false"}};
  std::string refusal;
  for (unsigned omitted = 0; omitted < 1U << wanted.size(); ++omitted) {
    NewTopic topic{name, 1, replicas, {{"cleanup.policy", "compact"}}};
    std::vector<std::string> left_out;
    for (size_t index = 0; index < wanted.size(); ++index) {
      if ((omitted & 1U << index) == 0) {
        topic.settings.insert(wanted[index]);
      } else {
        left_out.push_back(wanted[index].first + '=' + wanted[index].second);
      }
    }
    const TopicOutcome outcome = cluster.create_topics({topic}).front();
    if (outcome.error == ErrorCode::none && !left_out.empty()) {
      spdlog::warn("the cluster refuses {} on the state topic {}, so its own defaults apply",
                   some_of(left_out), name);
    }
    if (outcome.error == ErrorCode::none || outcome.error == ErrorCode::topic_already_exists) return;
    refusal = outcome.message;
    if (!may_be_about_settings(outcome.error)) break;
  }
  throw std::runtime_error("Kafka refuses to create it: " + refusal);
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
