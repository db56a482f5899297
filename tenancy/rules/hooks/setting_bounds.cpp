#include "tenancy/rules/setting_hooks.h"

#include <algorithm>
#include <map>
#include <utility>

#include "protocol/frame.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {

/// A streams group keeps its first topology, and refuses a member whose own differs. The settings that were
/// added to it are those of the bounds at that time, so after a change of bounds a member must be given the
/// same ones.
struct StoredTopology {
  std::string group;
  /// By each internal topic's cluster name. Absent until the coordinator has described the group.
  std::optional<TextMap<std::map<std::string, std::string, std::less<>>>> settings;
};

namespace hooks {
namespace {

using Settings = std::map<std::string, std::string, std::less<>>;

Settings defaults_for(const Context& context, ClusterNameView cluster_name) {
  const Namespace* space = context.principal().policy().owner_of(Kind::topic, cluster_name).space;
  if (space == nullptr || space->effective.topic_settings.empty() || !context.answers.topic_list) return {};
  return bounded_defaults(*space, context.answers.topic_list->broker_settings);
}

/// Adds, in the order of their names, the defaults that `given` lacks or leaves null.
void add_defaults(Value& given, std::string_view name_field, Settings defaults) {
  defaults.erase(std::string(replication_factor_setting));
  if (defaults.empty()) return;
  Settings missing = defaults;
  for (Value& setting : given.edit_items()) {
    const auto found = defaults.find(setting[name_field].text());
    if (found == defaults.end()) continue;
    if (setting["Value"].is_null()) setting["Value"].set(found->second);
    missing.erase(found->first);
  }
  for (const auto& [name, value] : missing) {
    Value& setting = given.append();
    setting[name_field].set(name);
    setting["Value"].set(value);
  }
}

/// `unset` is what leaves the factor to the broker.
void add_replication(Value& topic, int64_t unset, const Settings& defaults) {
  const auto found = defaults.find(replication_factor_setting);
  Value& factor = topic["ReplicationFactor"];
  if (found != defaults.end() && factor.number() >= -1 && factor.number() <= unset)
    factor.set(int64_t{std::stoi(found->second)});
}

void complete_new_topic(Value& topic, const Settings& defaults) {
  if (topic["Assignments"].items().empty()) add_replication(topic, -1, defaults);
  add_defaults(topic["Configs"], "Name", defaults);
}

std::vector<Value*> internal_topics_of(Value& topology) {
  std::vector<Value*> topics;
  if (topology.is_null() || topology["Subtopologies"].is_null()) return topics;
  for (Value& subtopology : topology["Subtopologies"].edit_items()) {
    for (const std::string_view field : {"StateChangelogTopics", "RepartitionSourceTopics"}) {
      for (Value& topic : subtopology[field].edit_items()) topics.push_back(&topic);
    }
  }
  return topics;
}

void describe_group(Context& context, std::string_view group) {
  InternalRequest describe{Exchange(Dialect(Api::streams_group_describe, 0), context.exchange.correlation_id),
                           new_request(Api::streams_group_describe)};
  describe.request["GroupIds"].append().set(group);
  describe.exchange.is_internal = true;
  describe.exchange.member = group;
  context.internal_requests.push_back(std::move(describe));
}

}  // namespace

void bound_new_topics(Context& context, Value& request) {
  for (Value& topic : request["Topics"].edit_items())
    complete_new_topic(topic, defaults_for(context, ClusterNameView(topic["Name"].text())));
}

void bound_resets(Context& context, Value& request) {
  for (Value& resource : request["Resources"].edit_items()) {
    if (!is_resource(resource, Resource::topic)) continue;
    const Settings defaults = defaults_for(context, ClusterNameView(resource["ResourceName"].text()));
    if (context.exchange.dialect.key() == Api::alter_configs) {
      add_defaults(resource["Configs"], "Name", defaults);  // it resets whatever it leaves out
      continue;
    }
    for (Value& setting : resource["Configs"].edit_items()) {
      const auto found = defaults.find(setting["Name"].text());
      if (found == defaults.end() || !is_operation(setting, ConfigOperation::reset)) continue;
      setting["ConfigOperation"].set(static_cast<int64_t>(ConfigOperation::set));
      setting["Value"].set(found->second);
    }
  }
}

void bound_auto_creation(Context& context) {
  if (!context.answers.topic_list || context.exchange.creatable.empty()) return;
  // The first version that can leave the partitions and the replication factor to the broker.
  constexpr int16_t with_broker_defaults = 4;
  constexpr int64_t timeout_ms = 5000;
  InternalRequest creation{
      Exchange(Dialect(Api::create_topics, with_broker_defaults), context.exchange.correlation_id),
      new_request(Api::create_topics)};
  creation.exchange.is_internal = true;
  creation.request["TimeoutMs"].set(timeout_ms);
  std::erase_if(context.exchange.creatable, [&](const ClusterName& name) {
    const Settings defaults = defaults_for(context, name);
    if (defaults.empty()) return false;
    Value& topic = creation.request["Topics"].append();
    topic["Name"].set(name.text());
    topic["NumPartitions"].set(int64_t{-1});
    topic["ReplicationFactor"].set(int64_t{-1});
    complete_new_topic(topic, defaults);
    return true;
  });
  if (!creation.request["Topics"].items().empty()) context.internal_requests.push_back(std::move(creation));
}

void bound_internal_topics(Context& context, Value& request) {
  const std::vector<Value*> topics = internal_topics_of(request["Topology"]);
  if (topics.empty()) return;
  const std::string_view group = request["GroupId"].text();
  std::shared_ptr<StoredTopology> stored = context.session.stored_topology;
  if (stored && stored->group != group) stored = nullptr;
  const bool is_known = stored && stored->settings;
  for (Value* topic : topics) {
    const std::string_view name = (*topic)["Name"].text();
    Settings defaults = defaults_for(context, ClusterNameView(name));
    if (is_known) {
      if (const auto found = stored->settings->find(name); found != stored->settings->end())
        defaults = found->second;
    }
    add_replication(*topic, 0, defaults);
    add_defaults((*topic)["TopicConfigs"], "Key", std::move(defaults));
  }
  if (is_known) return context.session.stored_topology.reset();
  context.exchange.member = group;
  if (stored) describe_group(context, group);
}

/// The member's first retry has the group described, and its second is given what that showed. If the
/// topologies still differ, the difference is the application's, and it is told so.
void retry_with_stored_topology(Context& context, Value& response) {
  const std::string& group = context.exchange.member;
  if (group.empty() || response["ErrorCode"].error() != ErrorCode::invalid_request ||
      !response["ErrorMessage"].text().starts_with("Topology updates")) {
    return;
  }
  std::shared_ptr<StoredTopology>& stored = context.session.stored_topology;
  if (!stored || stored->group != group) stored = std::make_shared<StoredTopology>(StoredTopology{group});
  response["ErrorCode"].set(ErrorCode::coordinator_load_in_progress);
  response["ErrorMessage"].set_null();
}

void note_stored_topology(Context& context, Value& response) {
  const std::shared_ptr<StoredTopology>& stored = context.session.stored_topology;
  if (!context.exchange.is_internal || !stored || stored->group != context.exchange.member) return;
  auto& by_topic = stored->settings.emplace();
  for (Value& group : response["Groups"].edit_items()) {
    for (const Value* topic : internal_topics_of(group["Topology"])) {
      Settings& settings = by_topic[std::string((*topic)["Name"].text())];
      for (const Value& setting : (*topic)["TopicConfigs"].items())
        settings.emplace(setting["Key"].text(), setting["Value"].text());
      if (const int64_t factor = (*topic)["ReplicationFactor"].number(); factor > 0)
        settings.emplace(replication_factor_setting, std::to_string(factor));
    }
  }
}

}  // namespace hooks
}  // namespace tenantry
