#include "cluster/bounded_topics.h"

#include "cluster/broker_settings.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {
namespace {

BrokerSettings read_defaults(ClusterAdmin& cluster) {
  std::string fault;
  for (const int32_t broker : cluster.broker_ids()) {
    try {
      return read_broker_settings(
          cluster.call(broker, Api::describe_configs, broker_settings_request(broker)));
    } catch (const std::runtime_error& error) {
      fault = error.what();
    }
  }
  throw std::runtime_error(fault);
}

}  // namespace

NewTopic BoundedTopics::complete(NewTopic topic, const Namespace& space) {
  if (space.effective.topic_settings.empty()) return topic;
  if (!defaults_) defaults_ = read_defaults(cluster_);
  for (const auto& [name, value] : bounded_defaults(space, *defaults_)) {
    if (name != replication_factor_setting) {
      topic.settings.emplace(name, value);
    } else if (topic.replication_factor <= 0) {
      topic.replication_factor = std::stoi(value);
    }
  }
  return topic;
}

SettingChanges BoundedTopics::complete(SettingChanges changes, const Namespace& space) {
  for (const auto& [name, value] : complete(NewTopic{}, space).settings) {
    if (const auto change = changes.find(name); change != changes.end() && !change->second)
      change->second = value;
  }
  return changes;
}

}  // namespace tenantry
