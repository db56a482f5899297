// Takes a connection's look-ups to the threads that ask the cluster.
#pragma once

#include <memory>
#include <string>

#include "proxy/connection/lookups.h"
#include "proxy/services/services.h"

namespace tenantry {

class ClusterLookups final : public LookupSource {
 public:
  /// The connection that asks.
  struct Origin {
    Services& services;
    Cluster& cluster;
    std::string home;
    int32_t broker;
    std::weak_ptr<const void> presence;
    HostPort peer;
  };

  explicit ClusterLookups(Origin origin) : origin_(std::move(origin)) {}

  void find_topics(const TopicLookup& lookup, Done<std::shared_ptr<const TopicList>> done) override;
  void find_producer_id(const std::string& transaction, Done<int64_t> done) override;
  void read_batch_headers(const std::vector<BatchPlace>& places,
                          Done<std::vector<std::optional<BatchHeader>>> done) override;
  void describe_producers(const ProducerLookup& lookup, Done<ProducerStates> done) override;
  void list_groups(std::function<void(const std::string& fault)> done) override;
  void clear_deletions(const DeletionLookup& lookup,
                       std::function<void(const DeletionBlockers&)> done) override;
  void change_team(const TeamCall& call, std::function<void(std::shared_ptr<const Value>)> done) override;

 private:
  Origin origin_;
};

}  // namespace tenantry
