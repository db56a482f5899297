// A broker checks rights before it looks for a group or a transaction, so any other error means "allowed".
#include "cluster/admin/rights.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "protocol/frame.h"

namespace tenantry {
namespace {

constexpr int64_t broker_resource = 4;
constexpr int64_t group_resource = 32;

/// Each with its bit in a reply's authorized operations.
constexpr std::array<std::pair<const char*, unsigned>, 5> topic_operations{
    {{"Read", 3}, {"Write", 4}, {"Delete", 6}, {"Alter", 7}, {"AlterConfigs", 11}}};

bool is_denied(ErrorCode error) {
  return error == ErrorCode::topic_authorization_failed || error == ErrorCode::group_authorization_failed ||
         error == ErrorCode::cluster_authorization_failed ||
         error == ErrorCode::transactional_id_authorization_failed;
}

/// By the reply's own error, or that of its entries.
bool is_denied(const Value& reply, std::string_view entries = {}) {
  if (entries.empty()) return is_denied(reply["ErrorCode"].error());
  return std::ranges::any_of(reply[entries].items(), [](const Value& entry) { return is_denied(entry); });
}

/// Managed clusters leave some APIs out, and nobody can lack the right to those.
bool is_denied(ClusterAdmin& cluster, Api api, const Value& request, std::string_view entries = {}) {
  return cluster.speaks(api) && is_denied(cluster.call(api, request), entries);
}

Value ask_broker_settings(ClusterAdmin& cluster, const std::vector<std::string>& names) {
  if (!cluster.speaks(Api::describe_configs)) return new_response(Api::describe_configs);
  const int32_t broker = cluster.answering_broker();
  Value request = new_request(Api::describe_configs);
  Value& resource = request["Resources"].append();
  resource["ResourceType"].set(broker_resource);
  resource["ResourceName"].set(std::to_string(broker));
  for (const std::string& name : names) resource["ConfigurationKeys"].append().set(name);
  return cluster.call(broker, Api::describe_configs, request);
}

}  // namespace

std::string unused_name(const std::string& prefix) {
  std::random_device random;
  return fmt::format("{}doctor-{:08x}{:08x}", prefix, random(), random());
}

std::map<std::string, std::string> broker_settings(ClusterAdmin& cluster,
                                                   const std::vector<std::string>& names) {
  std::map<std::string, std::string> settings;
  const Value reply = ask_broker_settings(cluster, names);
  for (const Value& result : reply["Results"].items()) {
    for (const Value& setting : result["Configs"].items())
      settings.emplace(setting["Name"].text(), setting["Value"].text());
  }
  return settings;
}

std::vector<Right> lacking_on_cluster(ClusterAdmin& cluster) {
  std::vector<Right> lacking;
  Value listing = new_request(Api::list_partition_reassignments);
  listing["Topics"].edit_items();  // of no topic
  if (is_denied(cluster, Api::list_partition_reassignments, listing))
    lacking.push_back({"cluster", "Describe"});
  if (is_denied(ask_broker_settings(cluster, {"num.partitions"}), "Results"))
    lacking.push_back({"cluster", "DescribeConfigs"});
  return lacking;
}

std::vector<Right> lacking_on_topic(ClusterAdmin& cluster, const std::string& name) {
  Value request = metadata_request(false);
  request["Topics"].append()["Name"].set(name);
  request["IncludeTopicAuthorizedOperations"].set(int64_t{1});
  const Value reply = cluster.call(Api::metadata, request);
  std::vector<Right> lacking;
  for (const Value& topic : reply["Topics"].items()) {
    const int64_t allowed = is_denied(topic) ? 0 : topic["TopicAuthorizedOperations"].number();
    if (allowed < 0) continue;  // it does not say
    for (const auto& [operation, bit] : topic_operations) {
      if ((static_cast<uint64_t>(allowed) >> bit & 1U) == 0) lacking.push_back({"topic", operation});
    }
  }
  // By a dry run, since a right on the cluster will do as well.
  if (is_denied(cluster.create_topics({{name}}, true).front().error)) lacking.push_back({"topic", "Create"});
  return lacking;
}

std::vector<Right> lacking_on_ids(ClusterAdmin& cluster, const std::string& prefix) {
  const std::string id = unused_name(prefix);
  std::vector<Right> lacking;

  Value heartbeat = new_request(Api::heartbeat);
  heartbeat["GroupId"].set(id);
  if (is_denied(cluster, Api::heartbeat, heartbeat)) lacking.push_back({"group", "Read"});

  Value deletion = new_request(Api::delete_groups);
  deletion["GroupsNames"].append().set(id);
  if (is_denied(cluster, Api::delete_groups, deletion, "Results")) lacking.push_back({"group", "Delete"});

  Value change = new_request(Api::incremental_alter_configs);
  change["ValidateOnly"].set(int64_t{1});
  Value& resource = change["Resources"].append();
  resource["ResourceType"].set(group_resource);
  resource["ResourceName"].set(id);
  if (is_denied(cluster, Api::incremental_alter_configs, change, "Responses"))
    lacking.push_back({"group", "AlterConfigs"});

  Value ending = new_request(Api::end_txn);
  ending["TransactionalId"].set(id);
  if (is_denied(cluster, Api::end_txn, ending)) lacking.push_back({"transactional-id", "Write"});
  return lacking;
}

}  // namespace tenantry
