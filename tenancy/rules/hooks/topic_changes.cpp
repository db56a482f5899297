// Requests that make or change topics: quotas and bounds on settings before, and a report after.
#include <fmt/format.h>

#include <algorithm>

#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/partition_changes.h"
#include "tenancy/rules/setting_hooks.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry::hooks {
namespace {

using namespace std::chrono_literals;

/// Whether the entry gives the setting back to the broker.
bool is_reset(const Value& setting) {
  return setting.find("ConfigOperation") != nullptr ? is_operation(setting, ConfigOperation::reset)
                                                    : setting["Value"].is_null();
}

Verdict check_settings(const Namespace& space, const Value& settings, std::string_view name_field) {
  for (const Value& setting : settings.items()) {
    if (is_reset(setting)) continue;
    const std::string_view name = setting[name_field].text();
    // What is left after a subtraction cannot be known here, and may be nothing.
    if (is_operation(setting, ConfigOperation::subtract) && space.effective.topic_settings.contains(name)) {
      return refuse(ErrorCode::policy_violation,
                    fmt::format("{} is bounded here, so set its whole value.", name));
    }
    if (Verdict refusal = check_setting(space, name, setting["Value"].text())) return refusal;
  }
  return std::nullopt;
}

/// Zero and less leave the factor out.
Verdict check_replication(const Namespace& space, int64_t factor) {
  return factor > 0 ? check_setting(space, replication_factor_setting, std::to_string(factor)) : std::nullopt;
}

int64_t partitions_of(const TopicList& existing, const Topic& topic) {
  const auto found = existing.partitions.find(topic.cluster_name.text());
  return found != existing.partitions.end() ? found->second : 0;
}

bool has_quota(const Context& context, const Topic& topic) {
  return limits_topics(*topic.space) || counts_partition_changes(context);
}

Verdict admit(Context& context, const TopicList& existing, const Topic& topic, int64_t partitions) {
  const int64_t wanted = partitions > 0 ? partitions : existing.default_partitions;
  const int64_t added = counts_partition_changes(context) ? wanted - partitions_of(existing, topic) : 0;
  // First, since the other quotas keep room for what they admit.
  if (Verdict refusal = added > 0 ? check_partition_changes(context) : std::nullopt) return refusal;
  if (limits_topics(*topic.space)) {
    if (Verdict refusal = context.environment.topic_quota().admit(
            context.principal().policy(), existing, {topic, wanted, context.exchange.dry_run},
            context.environment.now(), context.tallies[topic.space]))
      return refusal;
  }
  if (added > 0) note_partition_changes(context, topic, added);
  return std::nullopt;
}

Verdict check_quota(Context& context, const Topic& topic, int64_t partitions, bool grows) {
  const std::shared_ptr<const TopicList> existing =
      has_quota(context, topic) ? context.topic_list(0s) : nullptr;
  if (!existing) return std::nullopt;
  // Creating a topic that exists adds nothing.
  if (!grows && existing->has(topic.cluster_name)) return std::nullopt;
  return admit(context, *existing, topic, partitions);
}

/// The broker gives an internal topic with no count of its own as many partitions as the topics that feed it.
int64_t most_source_partitions(Context& context, const TopicList& existing) {
  if (context.most_source_partitions) return *context.most_source_partitions;
  int64_t most = 0;
  for (const Value& subtopology : (*context.request)["Topology"]["Subtopologies"].items()) {
    for (const Value& source : subtopology["SourceTopics"].items()) {
      const OrRefusal<Topic> resolved = context.principal().resolve_topic(ClientNameView(source.text()));
      if (const Topic* topic = std::get_if<Topic>(&resolved))
        most = std::max(most, partitions_of(existing, *topic));
    }
    for (const Value& source : subtopology["RepartitionSourceTopics"].items()) {
      most = std::max(most, source["Partitions"].number());
    }
  }
  context.most_source_partitions = most;
  return most;
}

/// For the hooks that fill in what a request leaves out.
void fetch_broker_settings(Context& context, const Topic& topic) {
  if (!topic.space->effective.topic_settings.empty()) context.topic_list(0s);
}

/// Also false while the list is being fetched.
bool exists_now(Context& context, const Topic& topic) {
  const std::shared_ptr<const TopicList> existing = context.topic_list(0s);
  return existing && existing->has(topic.cluster_name);
}

/// Why the topic may not be made under that name, or on this cluster.
Verdict check_new_topic(const Context& context, ClientNameView written, const Topic& topic) {
  if (context.session.cluster.holds(*topic.space)) return context.principal().check_new_name(written, topic);
  // In a Metadata reply, producers take most errors for passing ones.
  const bool is_on_use = context.exchange.dialect.key() == Api::metadata;
  return refuse_as_elsewhere(context, topic,
                             is_on_use ? ErrorCode::topic_authorization_failed : ErrorCode::policy_violation);
}

void report(Context& context, ClusterNameView cluster_name) {
  if (const std::optional<Topic> topic = context.principal().find_topic(cluster_name)) {
    context.environment.topic_changed(*context.exchange.dialect.api, *topic);
  }
}

}  // namespace

Verdict guard_auto_creation(Context& context, const Value& entry, const Topic& topic) {
  if ((*context.request)["AllowAutoTopicCreation"].number() == 0) return std::nullopt;
  // A team's user is told why, as Kafka would. A declared client learns only that the topic does not exist.
  Verdict unauthorized = context.principal().check(topic, Operation::create_topic);
  if (unauthorized && !context.principal().client().is_team_user) return std::nullopt;
  const ClientNameView written(entry["Name"].text());
  if (context.principal().find_alias(written) != nullptr) return std::nullopt;
  Verdict bad_name = check_new_topic(context, written, topic);
  if (unauthorized || bad_name || has_quota(context, topic) ||
      !topic.space->effective.topic_settings.empty()) {
    // Most requests name topics that exist. Those go with creation off, so an older list does no harm.
    const std::shared_ptr<const TopicList> recent = context.topic_list(5s);
    if (!recent || recent->has(topic.cluster_name)) return std::nullopt;
    const std::shared_ptr<const TopicList> existing = context.topic_list(0s);
    if (!existing || existing->has(topic.cluster_name)) return std::nullopt;
    if (bad_name) return bad_name;
    if (!creates_topics_on_use(existing->broker_settings)) return std::nullopt;
    if (unauthorized) return unauthorized;
    if (Verdict refusal = admit(context, *existing, topic, 0)) return refusal;
  }
  context.exchange.creatable.push_back(topic.cluster_name);
  return std::nullopt;
}

Verdict guard_new_topic(Context& context, const Value& entry, const Topic& topic) {
  const ClientNameView written(entry["Name"].text());
  if (Verdict bad_name = check_new_topic(context, written, topic)) {
    if (!exists_now(context, topic)) return bad_name;
    return refuse(ErrorCode::topic_already_exists, fmt::format("Topic '{}' already exists.", written.text()));
  }
  fetch_broker_settings(context, topic);
  const Value::List& placed = entry["Assignments"].items();
  if (Verdict refusal = check_settings(*topic.space, entry["Configs"], "Name")) return refusal;
  if (Verdict refusal = check_replication(*topic.space, entry["ReplicationFactor"].number())) return refusal;
  for (const Value& partition : placed) {
    if (Verdict refusal = check_replication(*topic.space, std::ssize(partition["BrokerIds"].items())))
      return refusal;
  }
  return check_quota(context, topic, placed.empty() ? entry["NumPartitions"].number() : std::ssize(placed),
                     false);
}

Verdict guard_internal_topic(Context& context, const Value& entry, const Topic& topic) {
  if (Verdict refusal = context.principal().check(topic, Operation::describe)) return refusal;
  Verdict bad_name = check_new_topic(context, ClientNameView(entry["Name"].text()), topic);
  if (bad_name && !exists_now(context, topic)) return bad_name;
  fetch_broker_settings(context, topic);
  if (Verdict refusal = check_settings(*topic.space, entry["TopicConfigs"], "Key")) return refusal;
  if (Verdict refusal = check_replication(*topic.space, entry["ReplicationFactor"].number())) return refusal;
  int64_t partitions = entry["Partitions"].number();
  if (partitions <= 0 && context.answers.topic_list) {
    partitions = most_source_partitions(context, *context.answers.topic_list);
  }
  Verdict refusal = check_quota(context, topic, partitions, false);
  // The broker makes it if it is absent, and no reply says so.
  if (!refusal && !context.must_rerun())
    context.environment.topic_changed(*context.exchange.dialect.api, topic);
  return refusal;
}

Verdict guard_growth(Context& context, const Value& entry, const Topic& topic) {
  return check_quota(context, topic, entry["Count"].number(), true);
}

Verdict guard_settings(Context& context, const Value& entry, const Topic& topic) {
  if (context.exchange.dialect.key() == Api::alter_configs ||
      std::ranges::any_of(entry["Configs"].items(), is_reset))
    fetch_broker_settings(context, topic);
  return check_settings(*topic.space, entry["Configs"], "Name");
}

Verdict guard_deletion(Context& context, const Value& /*entry*/, const Topic& topic) {
  const auto found = context.answers.deletions.find(topic.cluster_name.text());
  const std::shared_ptr<const TopicList> existing =
      counts_partition_changes(context) ? context.topic_list(0s) : nullptr;
  if (const int64_t partitions = existing ? partitions_of(*existing, topic) : 0; partitions > 0) {
    // Once the other clusters have been asked, it is too late to refuse.
    const bool has_begun = found != context.answers.deletions.end();
    if (Verdict refusal = has_begun ? std::nullopt : check_partition_changes(context)) return refusal;
    if (!has_begun || (found->second.fault.empty() && found->second.groups.empty()))
      note_partition_changes(context, topic, partitions);
  }
  if (topic.space->clusters.size() < 2) return std::nullopt;
  if (found == context.answers.deletions.end()) {
    if (auto* wanted = context.look_up<DeletionLookup>()) wanted->cluster_names.push_back(topic.cluster_name);
    return std::nullopt;
  }
  const DeletionBlocker& blocker = found->second;
  if (!blocker.fault.empty()) {
    return Refusal{ErrorCode::policy_violation,
                   "The topic cannot be deleted from all of its clusters now; try again later.",
                   blocker.fault};
  }
  if (blocker.groups.empty()) return std::nullopt;
  std::vector<std::string> named;
  std::vector<std::string> all;
  for (const std::string& group : blocker.groups) {
    all.push_back(printable(group));
    if (const std::optional<ClientName> own =
            context.principal().find_id(Kind::group, ClusterNameView(group)))
      named.push_back(printable(own->text()));
  }
  if (named.size() < all.size()) named.emplace_back("groups of other namespaces");
  return Refusal{ErrorCode::policy_violation,
                 fmt::format("The topic has live consumers: {}.", fmt::join(named, ", ")),
                 fmt::format("groups have live members on it: {}", fmt::join(all, ", "))};
}

void report_changes(Context& context, Value& response) {
  if (context.exchange.dry_run) return;
  const Api api = context.exchange.dialect.key();
  const auto succeeded = [](const Value& result) { return result["ErrorCode"].error() == ErrorCode::none; };
  // Each of these replies has one array, after its throttle time.
  for (const Value& result : response.items().at(1).items()) {
    const Value* resource = result.find("ResourceName");
    if (resource != nullptr && !is_resource(result, Resource::topic)) continue;
    const ClusterNameView name(resource != nullptr ? resource->text() : result["Name"].text());
    const bool done = api == Api::delete_records
                          ? std::ranges::any_of(result["Partitions"].items(), succeeded)
                          : succeeded(result);
    if (done) report(context, name);
    if (!done && !context.exchange.partition_changes.empty() &&
        result["ErrorCode"].error() != ErrorCode::request_timed_out)
      refund_partition_changes(context, name);
    // No client sees this reply, so only the log can say why its topic does not appear.
    if (context.exchange.is_internal && !done &&
        result["ErrorCode"].error() != ErrorCode::topic_already_exists) {
      context.environment.refused(
          *context.exchange.dialect.api, name.text(),
          refuse(result["ErrorCode"].error(),
                 "Kafka would not make it with the settings that topic_settings asks for: " +
                     printable(scrub(context, result["ErrorMessage"].text()))));
    }

    const bool grows = api == Api::create_topics || api == Api::create_partitions;
    // After a time-out the topic may still come to be, and one that exists was claimed by another request.
    const bool failed = grows && !done && result["ErrorCode"].error() != ErrorCode::topic_already_exists &&
                        result["ErrorCode"].error() != ErrorCode::request_timed_out;
    if (failed || (api == Api::delete_topics && done)) context.environment.topic_quota().release(name);
  }
}

void report_auto_creation(Context& context, Value& response) {
  if (context.exchange.creatable.empty()) return;
  // When there are any, every topic of the request may be created.
  for (const Value& topic : response["Topics"].items()) {
    const ErrorCode error = topic["ErrorCode"].error();
    if (error == ErrorCode::unknown_topic_or_partition || error == ErrorCode::leader_not_available) {
      report(context, ClusterNameView(topic["Name"].text()));
    }
  }
}

}  // namespace tenantry::hooks
