// The proxy's own admin calls to one cluster. They block, so they are never made on an I/O thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/connection/broker_client.h"

namespace tenantry {

inline constexpr int64_t topic_config_resource = 2;

using TopicSettings = std::map<std::string, std::string>;

struct TopicSetting {
  std::optional<std::string> value;  // absent for one that Kafka does not show
  bool is_own = false;               // else it comes from the brokers

  bool operator==(const TopicSetting&) const = default;
};
/// No value puts a setting back to the brokers'.
using SettingChanges = std::map<std::string, std::optional<std::string>>;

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

/// Throws std::runtime_error unless `error` is none. `subject` is what Kafka was asked about.
void require_no_error(ErrorCode error, std::string_view subject);

/// Every call throws std::runtime_error with the cause if the cluster cannot answer, within a few seconds if
/// it is down. One thread at a time; it connects on first use.
class ClusterAdmin {
 public:
  explicit ClusterAdmin(std::shared_ptr<const Upstream> upstream,
                        BrokerClient::Abandoned abandoned = nullptr);

  const std::shared_ptr<const Upstream>& upstream() const { return upstream_; }

  TopicFactsByName all_topics();
  /// Leaves out those that do not exist, and creates none.
  TopicFactsByName topics_named(const std::vector<std::string>& names);
  /// The settings that were given to each topic itself. Leaves out topics that do not exist.
  std::map<std::string, TopicSettings> settings_of(const std::vector<std::string>& names);
  /// Empty if the topic does not exist.
  std::map<std::string, TopicSetting> all_settings_of(const std::string& name);

  /// Outcomes come in the order of the arguments, here and below. A change is sent once, so after a throw it
  /// may or may not have been made. Each waits briefly for the brokers to show what it did.
  std::vector<TopicOutcome> create_topics(const std::vector<NewTopic>& topics, bool dry_run = false);
  std::vector<TopicOutcome> delete_topics(const std::vector<std::string>& ids);
  TopicOutcome grow_topic(const std::string& name, int32_t partitions, bool dry_run = false);
  TopicOutcome change_settings(const std::string& name, const SettingChanges& changes, bool dry_run = false);

  /// For requests that any broker can answer.
  Value call(Api api, const Value& request);
  Value call(int32_t broker, Api api, const Value& request, int16_t at_most = Versions{}.max);
  /// The same for a request that must not be sent twice.
  Value call_once(int32_t broker, Api api, const Value& request, int16_t at_most);
  /// Asks the brokers at the same time, so that a silent one costs its time-out once. `take` gets each
  /// reply, and returns whether more are wanted. Gives the faults of those that did not answer.
  std::map<int32_t, std::string> call_each(Api api, const std::map<int32_t, Value>& requests,
                                           const std::function<bool(int32_t, const Value&)>& take);
  bool speaks(int32_t broker, Api api);
  /// Whether any broker does.
  bool speaks(Api api);
  std::vector<int32_t> broker_ids();
  /// One that answers now, for a request that must name the broker that it is sent to.
  int32_t answering_broker();
  /// A Metadata reply's entries for those of the topics that exist.
  std::vector<Value> describe_topics(const std::vector<std::string>& names);

 private:
  const HostPort& address_of(int32_t broker);
  BrokerCall start(const std::vector<HostPort>& addresses, BrokerRequest request);
  BrokerReply ask_any(BrokerRequest request);
  BrokerReply metadata(const Value& request);
  Value describe_settings(std::span<const std::string> names);
  Value change(Api api, const Value& request, std::string_view results);
  void await_topic(const std::string& name, const std::function<bool(const Value& topic)>& is_shown);

  std::shared_ptr<const Upstream> upstream_;
  BrokerClient::Abandoned abandoned_;
  ConnectionPool pool_;
  std::map<int32_t, HostPort> brokers_;
  int32_t controller_ = -1;
  std::optional<HostPort> last_source_;
  /// Spares a caller who makes several calls from waiting for the same silent broker in each.
  std::map<int32_t, std::pair<Clock::time_point, std::string>> recent_faults_;
};

}  // namespace tenantry
