// The proxy's own admin calls to one cluster. They block, so they are never made on an I/O thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/broker_client.h"

namespace tenantry {

using TopicSettings = std::map<std::string, std::string>;

struct TopicFacts {
  std::string id;  // 16 bytes
  int32_t partitions = 0;
  int32_t replication_factor = 0;
};
using TopicFactsByName = std::map<std::string, TopicFacts, std::less<>>;

struct NewTopic {
  std::string name;
  int32_t partitions = -1;  // -1 for the broker's default, here and below
  int32_t replication_factor = -1;
  TopicSettings settings;
};

/// What Kafka answered for one topic.
struct TopicOutcome {
  ErrorCode error = ErrorCode::none;
  std::string message;  // never empty with an error
  TopicFacts facts;     // from `create_topics`; no id after a dry run
};

/// Every call throws std::runtime_error with the cause if the cluster cannot answer, within a few seconds if it is
/// down. One thread at a time; it connects on first use.
class ClusterAdmin {
 public:
  explicit ClusterAdmin(std::shared_ptr<const Upstream> upstream);

  const std::shared_ptr<const Upstream>& upstream() const { return upstream_; }

  TopicFactsByName all_topics();
  /// Leaves out those that do not exist, and creates none.
  TopicFactsByName topics_named(const std::vector<std::string>& names);
  /// The settings that were given to each topic itself. Leaves out topics that do not exist.
  std::map<std::string, TopicSettings> settings_of(const std::vector<std::string>& names);

  /// Outcomes come in the order of the arguments, here and below.
  std::vector<TopicOutcome> create_topics(const std::vector<NewTopic>& topics, bool dry_run = false);
  std::vector<TopicOutcome> delete_topics(const std::vector<std::string>& ids);
  TopicOutcome grow_topic(const std::string& name, int32_t partitions, bool dry_run = false);

  /// For requests that any broker can answer.
  Value call(Api api, const Value& request);
  Value call(int32_t broker, Api api, const Value& request);
  std::vector<int32_t> broker_ids();

 private:
  std::shared_ptr<const Upstream> upstream_;
};

}  // namespace tenantry
