#include "ontology/relay.h"

#include "ontology/checkpoints.h"
#include "ontology/cluster_relay.h"

namespace tenantry {
namespace {

/// Deployments that share a Kafka have a state topic each, and so a group each.
std::string group_of(const Config& config) {
  const std::string reserved = StateConfig{}.topic;
  const std::string topic = config.state ? config.state->topic : reserved;
  return (topic.starts_with(reserved) ? topic : reserved + '.' + topic) + ".relay";
}

std::map<std::string, relay::Plan> plans_in(const Config& config) {
  std::map<std::string, relay::Plan> plans;
  for (const Namespace& space : config.policy->spec().namespaces) {
    for (const Ontology& ontology : space.ontologies) {
      for (const std::string& cluster : space.clusters) {
        // Also while it rests, since Kafka drops its offsets then.
        if (ontology.is_relayed()) plans[cluster].topics.insert(relay::checkpoint_topic);
        if (!space.is_open()) continue;
        relay::Plan& plan = plans[cluster];
        for (const std::string& topic : ontology.topics()) {
          plan.topics.insert(topic);
          if (!space.effective.topic_settings.empty()) plan.bounds[topic] = space.effective.topic_settings;
        }
        if (ontology.is_relayed())
          plan.routes[ontology.input_topic] = {ontology.input_topic, ontology.notification_topic,
                                               ontology.error_topic, ontology.schema};
      }
    }
  }
  for (const ClusterConfig& cluster : config.clusters) {
    const auto plan = plans.find(cluster.name);
    if (plan == plans.end()) continue;
    plan->second.cluster = cluster;
    plan->second.group = group_of(config);
  }
  return plans;
}

}  // namespace

class Relays::Threads {
 public:
  explicit Threads(Made made) : made_(std::move(made)) {}
  ~Threads() {
    for (auto& [name, cluster] : clusters_) cluster.request_stop();
  }

  void follow(std::map<std::string, relay::Plan> plans) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, plan] : plans) clusters_.try_emplace(name, made_);
    for (auto& [name, cluster] : clusters_) cluster.follow(std::move(plans[name]));
  }

 private:
  Made made_;
  std::mutex mutex_;
  std::map<std::string, relay::ClusterRelay> clusters_;
};

Relays::Relays(Made made) : threads_(std::make_unique<Threads>(std::move(made))) {}

Relays::~Relays() = default;

void Relays::follow(const std::shared_ptr<const Config>& config) {
  threads_->follow(plans_in(*config));
}

}  // namespace tenantry
