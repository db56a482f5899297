// Requests that list or describe the cluster, where null or empty can mean "all".
#include <algorithm>
#include <set>
#include <utility>

#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/setting_hooks.h"

namespace tenantry::hooks {
namespace {

/// The first Metadata version that can turn auto-creation off.
constexpr int16_t metadata_with_creation_flag = 4;

/// The broker settings that shape what a tenant's own topics, groups and transactions do.
bool is_public_broker_setting(std::string_view name) {
  constexpr std::string_view whole[] = {"auto.create.topics.enable",
                                        "default.replication.factor",
                                        "delete.topic.enable",
                                        "fetch.max.bytes",
                                        "log.cleaner.delete.retention.ms",
                                        "log.cleaner.max.compaction.lag.ms",
                                        "log.cleaner.min.cleanable.ratio",
                                        "log.cleaner.min.compaction.lag.ms",
                                        "log.cleanup.policy",
                                        "log.segment.bytes",
                                        "message.max.bytes",
                                        "min.insync.replicas",
                                        "num.partitions",
                                        "offset.metadata.max.bytes",
                                        "offsets.retention.minutes",
                                        "transaction.max.timeout.ms",
                                        "transactional.id.expiration.ms",
                                        "unclean.leader.election.enable"};
  constexpr std::string_view stems[] = {"compression.",   "group.consumer.",        "group.max.",
                                        "group.min.",     "group.share.",           "group.streams.",
                                        "log.retention.", "log.message.timestamp.", "log.roll."};
  return std::ranges::find(whole, name) != std::end(whole) ||
         std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
}

void list_from_cursor(Context& context, Value& request) {
  const Principal& principal = context.principal();
  Value& cursor = request["Cursor"];
  const ClientName from(cursor.is_null() ? "" : cursor["TopicName"].text());
  const OrRefusal<Topic> resolved = principal.resolve_topic(from);
  const Topic* start = std::get_if<Topic>(&resolved);
  Value& topics = request["Topics"];
  context.for_each_listed(*context.answers.topic_list, [&](const Topic& topic) {
    // The broker pages in the order of cluster names.
    if (start != nullptr ? topic.cluster_name >= start->cluster_name
                         : principal.listed_name_of(topic) >= from)
      topics.append()["Name"].set(topic.cluster_name.text());
  });
  if (start != nullptr && !topics.items().empty() &&
      topics.items().front()["Name"].text() == start->cluster_name) {
    cursor["TopicName"].set(start->cluster_name.text());
  } else {
    cursor.set_null();
  }
  // Empty would mean every topic of the cluster. Nobody can make this one, and its error is dropped.
  if (topics.items().empty()) topics.append()["Name"].set("_tenantry.none");
}

/// How many of the topics start like those that the client lists, counted up to `most`.
size_t count_candidates(const Principal& principal, const TopicList& topics, size_t most) {
  size_t count = 0;
  for (const std::string_view stem : principal.listed_stems()) {
    for (auto named = topics.partitions.lower_bound(stem);
         count < most && named != topics.partitions.end() && named->first.starts_with(stem); ++named)
      ++count;
  }
  return count;
}

/// Fetches the shared list for `narrow_listing`, where that saves work.
void prepare_listing(Context& context) {
  constexpr size_t most_on_worker = 300;
  SharedListing& shared = context.environment.shared_listing();
  if (!shared.is_wanted(context.environment.now())) return;
  std::shared_ptr<const TopicList> list = context.topic_list(SharedListing::max_age);
  if (!list) {
    context.look_up<TopicLookup>()->may_fail = true;
    return;
  }
  const size_t all = list->partitions.size();
  shared.note_size(all);
  if (all < SharedListing::many_topics) return;
  if (count_candidates(context.principal(), *list, most_on_worker) == most_on_worker &&
      (!context.may_be_slow() || count_candidates(context.principal(), *list, all / 2) == all / 2))
    return;
  context.topics_to_match = std::move(list);
}

/// The broker still gives each topic's state, and the reply is checked as any listing is.
void narrow_listing(Context& context, Value& request) {
  Value& topics = request["Topics"];
  topics.edit_items().clear();  // null meant all
  const TopicList& known = *context.topics_to_match;
  context.for_each_listed(
      known, [&](const Topic& topic) { topics.append()["Name"].set(topic.cluster_name.text()); });
  context.for_each_listed(context.environment.shared_listing().new_topics(context.environment.now()),
                          [&](const Topic& topic) {
                            if (!known.has(topic.cluster_name))
                              topics.append()["Name"].set(topic.cluster_name.text());
                          });
}

}  // namespace

Verdict prepare_metadata(Context& context, Value& request) {
  Value& topics = request["Topics"];
  if (context.version() == 0 && topics.items().empty()) topics.set_null();
  context.exchange.is_listing = topics.is_null();
  if (context.exchange.is_listing) prepare_listing(context);
  if (topics.items().size() > 1) {
    std::set<std::string> seen;
    std::erase_if(topics.edit_items(), [&](const Value& topic) {
      return !seen.insert(std::string(topic["TopicId"].text()).append(topic["Name"].text())).second;
    });
  }
  return std::nullopt;
}

/// One flag turns auto-creation on for a whole request. With mixed rights, the topics that the client may
/// create go ahead in a request of their own, and the client's follows with the flag off.
void confine_auto_creation(Context& context, Value& request) {
  Exchange& exchange = context.exchange;
  bound_auto_creation(context);
  const size_t asked = request["Topics"].items().size();
  if (exchange.is_listing ? !context.topics_to_match : asked > 0 && exchange.creatable.size() == asked)
    return;
  if (exchange.is_listing) narrow_listing(context, request);

  exchange.broker_dialect = Dialect(Api::metadata, std::max(context.version(), metadata_with_creation_flag));
  if (!exchange.creatable.empty()) {
    InternalRequest creation{Exchange(exchange.broker_dialect, exchange.correlation_id),
                             Value::element_of(request.field())};
    creation.exchange.is_internal = true;
    for (const ClusterName& name : exchange.creatable)
      creation.request["Topics"].append()["Name"].set(name.text());
    creation.exchange.creatable = std::exchange(exchange.creatable, {});
    context.internal_requests.push_back(std::move(creation));
  }
  request["AllowAutoTopicCreation"].set(int64_t{0});
}

Verdict prepare_page(Context& context, Value& request) {
  context.exchange.is_listing = request["Topics"].items().empty();
  if (context.exchange.is_listing && context.may_be_slow()) context.topic_list({});
  return std::nullopt;
}

/// A listing goes to the broker as the names that the client may list, so no page or cursor holds any other.
void confine_page(Context& context, Value& request) {
  if (context.exchange.is_listing) return list_from_cursor(context, request);
  Value& cursor = request["Cursor"];
  if (cursor.is_null()) return;
  Value& name = cursor["TopicName"];
  const bool at_refused_topic = std::ranges::any_of(
      context.exchange.refused,
      [&](const RefusedEntry& refused) { return refused.entry["Name"].text() == name.text(); });
  if (at_refused_topic) {
    cursor.set_null();
  } else {
    name.set(context.to_cluster_name(ClientNameView(name.text())).text());
  }
}

void drop_vanished_topics(Context& context, Value& response) {
  if (!context.exchange.is_listing) return;
  std::erase_if(response["Topics"].edit_items(), [](const Value& topic) {
    const ErrorCode error = topic["ErrorCode"].error();
    return error == ErrorCode::unknown_topic_or_partition || error == ErrorCode::invalid_topic_exception ||
           error == ErrorCode::topic_authorization_failed;
  });
}

void inspect_metadata(Context& context, Value& response) {
  if (context.exchange.is_listing) context.environment.shared_listing().note_full_listing();
  drop_vanished_topics(context, response);
  report_auto_creation(context, response);
}

void hide_log_dirs(Context& context, Value& response) {
  size_t number = context.entries_before;
  for (Value& directory : response["Results"].edit_items()) {
    directory["LogDir"].set("/log-dir-" + std::to_string(number++));
    directory["TotalBytes"].set(int64_t{-1});
    directory["UsableBytes"].set(int64_t{-1});
  }
}

void hide_broker_settings(Context& /*context*/, Value& response) {
  for (Value& result : response["Results"].edit_items()) {
    if (!is_resource(result, Resource::broker)) continue;
    std::erase_if(result["Configs"].edit_items(),
                  [](const Value& setting) { return !is_public_broker_setting(setting["Name"].text()); });
  }
}

void hide_new_settings(Context& context, Value& response) {
  for (Value& result : response["Topics"].edit_items()) {
    const OrRefusal<Topic> topic =
        context.principal().resolve_topic(ClientNameView(result["Name"].text()), Operation::describe_configs);
    if (result["ErrorCode"].error() != ErrorCode::none || std::holds_alternative<Topic>(topic)) continue;
    result["TopicConfigErrorCode"].set(ErrorCode::topic_authorization_failed);
    for (const std::string_view field : {"NumPartitions", "ReplicationFactor", "Configs"})
      result[field] = Value::default_of(result[field].field());
  }
}

}  // namespace tenantry::hooks
