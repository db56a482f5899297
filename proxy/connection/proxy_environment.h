// Answers the rules' questions about the process for one client, from any thread.
#pragma once

#include "proxy/services/services.h"
#include "tenancy/rules/environment.h"

namespace tenantry {

class ProxyEnvironment : public RuleEnvironment {
 public:
  std::optional<std::string> topic_name(std::string_view id) final { return cluster_.topics.name_of(id); }
  void learn_topic(std::string_view id, std::string_view name) final { cluster_.topics.learn(id, name); }
  std::shared_ptr<const TopicList> topic_list(Clock::time_point since) final {
    return cluster_.topics.topics(since);
  }
  TopicHistory& topic_history() final { return cluster_.history; }
  TopicQuota& topic_quota() final { return cluster_.topic_quota; }
  ProducerRegistry& producers() final { return cluster_.producers; }
  std::optional<Address> address_of(int32_t broker) final { return cluster_.address_for(listener(), broker); }
  bool is_broker_address(std::string_view text) final;
  void refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) final;
  void topic_changed(const ApiSchema& api, const Topic& topic) final;

 protected:
  struct Identity {
    HostPort peer;
    std::string login{};
    std::string home{};
    std::shared_ptr<HomeCounters> counters{};  // null until it has been admitted
  };

  ProxyEnvironment(Services& services, Cluster& cluster, size_t listener, HostPort peer)
      : services_(services), cluster_(cluster), listener_(listener), identity_{std::move(peer)} {}

  virtual const Snapshot& snapshot() const = 0;
  /// A copy that needs nothing of the connection, and may outlive it.
  std::shared_ptr<RuleEnvironment> copy_with(std::shared_ptr<const Snapshot> snapshot);

  Services& services() const { return services_; }
  Cluster& shared_cluster() const { return cluster_; }
  size_t listener_index() const { return listener_; }
  const ListenerConfig& listener() const { return snapshot().config->listeners[listener_]; }
  Identity& identity() { return identity_; }
  const Identity& identity() const { return identity_; }
  /// For the log.
  std::string who() const;

 private:
  Services& services_;
  Cluster& cluster_;
  size_t listener_;
  Identity identity_;
};

}  // namespace tenantry
