// Answers the rules' questions for one client that has logged in, and so has a cluster.
#pragma once

#include <memory>
#include <string>

#include "proxy/connection/worker.h"
#include "tenancy/rules/environment.h"

namespace tenantry {

struct ClientInfo {
  /// For the log.
  std::string describe() const;

  HostPort peer;
  size_t listener;
  int socket;
  // These are empty until it logs in.
  std::string login{};
  std::string home{};
  std::shared_ptr<HomeCounters> counters{};
  QuotaAccounts accounts{};
};

class ProxyEnvironment final : public RuleEnvironment {
 public:
  /// For the worker's own thread. It must not outlive `client`.
  ProxyEnvironment(Worker& worker, Cluster& cluster, const ClientInfo& client)
      : worker_(worker), cluster_(cluster), client_(&client) {}

  /// A copy for another thread, which may outlive the connection.
  std::shared_ptr<RuleEnvironment> detach();
  Cluster& cluster() const { return cluster_; }

  Clock::time_point now() const override { return detached_ ? Clock::now() : worker_.now(); }
  std::optional<ClusterName> topic_name(std::string_view id) override {
    return std::optional<ClusterName>(cluster_.topics.name_of(id));
  }
  void learn_topic(std::string_view id, ClusterNameView name) override {
    cluster_.topics.learn(id, name.text());
  }
  std::shared_ptr<const TopicList> topic_list(Clock::time_point since) override {
    return cluster_.topics.topics(since);
  }
  SharedListing& shared_listing() override { return cluster_.shared_listing; }
  TopicHistory& topic_history() override { return cluster_.history; }
  TopicQuota& topic_quota() override { return cluster_.topic_quota; }
  GroupQuota& group_quota() override { return cluster_.group_quota; }
  const StoredBytes* stored_bytes() override {
    return (detached_ ? detached_->stored_bytes : worker_.stored_bytes()).get();
  }
  ProducerRegistry& producers() override { return cluster_.producers; }
  Clock::duration partition_change_delay(const Principal& principal, int64_t more) override {
    return client_->accounts.delay(principal, QuotaType::partition_change, now(), more);
  }
  void spend_partition_changes(const Principal& principal, int64_t count) override {
    client_->accounts.spend(principal, QuotaType::partition_change, count, now());
  }
  std::optional<Address> address_of(int32_t broker) override {
    return cluster_.address_for(listener(), broker);
  }
  bool is_broker_address(std::string_view text) override;
  std::string local_host() override;
  void refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) override;
  void topic_changed(const ApiSchema& api, const Topic& topic) override;

 private:
  /// What a copy would otherwise read from the worker and the connection.
  struct Detached {
    std::shared_ptr<const Snapshot> snapshot;
    ClientInfo client;
    std::string local_host;
    std::shared_ptr<const StoredBytes> stored_bytes;
  };

  const ListenerConfig& listener() const;

  Worker& worker_;
  Cluster& cluster_;
  const ClientInfo* client_;
  std::shared_ptr<const Detached> detached_;
};

}  // namespace tenantry
