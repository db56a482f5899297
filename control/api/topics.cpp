// Routes for topics and their records.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "config/model/rights_json.h"
#include "control/api/handlers.h"
#include "control/inspect/explain.h"
#include "control/topics/topic_deletion.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry::api {
namespace {

/// Kafka makes no more than this in one request.
constexpr int32_t most_partitions = 10'000;

Json describe(const std::string& cluster_name, const TopicRecord& record) {
  return {{"name", record.name},     {"namespace", record.space},       {"cluster_name", cluster_name},
          {"active", record.active}, {"partitions", record.partitions}, {"clusters", keys_of(record.ids)}};
}

Json describe(const TopicChange& change) {
  Json topic = describe(change.cluster_name, change.record);
  topic["pending"] = change.pending;
  return topic;
}

/// With the records of what clients have just done through this replica.
const State& settled_state(Call& call) {
  call.store.require_state();
  call.registrar.settle();
  call.effective = call.store.effective();
  return *call.effective->state;
}

TopicSettings settings_in(const Json& body) {
  const Json given = body.value("settings", Json());
  if (!given.is_null() && !given.is_object()) bad_request(R"("settings" must be an object)");
  TopicSettings settings;
  for (const auto& item : given.items()) {
    const Json& value = item.value();
    std::string text = value.is_string() ? value.get<std::string>() : text_of(value);
    if (value.is_structured() || value.is_null() || std::max(item.key().size(), text.size()) > INT16_MAX) {
      bad_request(
          fmt::format("setting {} must be text of at most {} bytes", printable(item.key()), INT16_MAX));
    }
    if (is_size_setting(item.key())) {
      const std::optional<int64_t> bytes = parse_size(text);
      if (!bytes) bad_request(fmt::format("setting {} {}", printable(item.key()), size_fault(text)));
      text = std::to_string(*bytes);
    }
    settings.emplace(item.key(), std::move(text));
  }
  return settings;
}

std::vector<std::string> name_groups(const Call& call, const std::vector<std::string>& groups) {
  std::vector<std::string> names;
  for (const std::string& group : groups) {
    const Namespace* space = call.policy().owner_of(Kind::group, ClusterNameView(group)).space;
    if (!call.is_tenant_scoped() || (space != nullptr && call.sees_tenant(space->tenant)))
      names.push_back(printable(group));
  }
  if (names.size() < groups.size()) names.emplace_back("groups of other tenants");
  return names;
}

Json first_of(const std::vector<std::string>& texts) {
  constexpr ptrdiff_t most_shown = 100;
  return std::vector<std::string>(texts.begin(), texts.begin() + std::min(std::ssize(texts), most_shown));
}

}  // namespace

Json list_topics(Call& call) {
  const std::optional<std::string> only = call.space_parameter();
  std::vector<Row> rows;
  for (const auto& entry : settled_state(call).topics) {
    const TopicRecord& record = entry.second;
    if (!call.sees(record.space) || (only && record.space != *only)) continue;
    rows.push_back({entry.first, [&] { return describe(entry.first, record); },
                    fmt::format("{}\n{}/{}", entry.first, record.space, record.name)});
  }
  return call.page(std::move(rows));
}

Json show_topic(Call& call) {
  const TopicPath path = call.topic_path();
  const State& state = settled_state(call);
  const auto found = state.topics.find(cluster_name_in(call.policy(), path));
  if (found == state.topics.end())
    throw ApiError(Status::not_found, "there is no record of topic " + path.text(), {tenant_in(path.space)});
  return describe(found->first, found->second);
}

Json post_topic(Call& call) {
  call.allow_only({"namespace", "name", "partitions", "replication_factor", "settings"});
  const TopicPath path{call.required_text("namespace"), call.required_text("name")};
  call.require_access_to(path.space);
  const NewTopic wanted{
      .partitions = call.count_in_body("partitions", most_partitions).value_or(-1),
      .replication_factor = call.count_in_body("replication_factor", INT16_MAX).value_or(-1),
      .settings = settings_in(call.body)};
  return describe(create_topic(call.store, call.admins, path, wanted));
}

Json patch_topic(Call& call) {
  const TopicPath path = call.topic_path();
  call.allow_only({"partitions"});
  const std::optional<int32_t> partitions = call.count_in_body("partitions", most_partitions);
  if (!partitions) bad_request(R"("partitions" is missing)");
  return describe(grow_topic(call.store, call.admins, path, *partitions));
}

Json remove_topic(Call& call) {
  const TopicPath path = call.topic_path();
  call.effective = call.store.latest();
  const std::string cluster_name = cluster_name_in(call.policy(), path);
  const DeletionOutcome outcome =
      delete_topics(call.store, call.admins, call.effective, {cluster_name}).at(cluster_name);
  if (!outcome.blocker.groups.empty()) {
    throw ApiError(Status::conflict,
                   fmt::format("topic {} has live consumers; stop them first: {}", path.text(),
                               some_of(name_groups(call, outcome.blocker.groups))),
                   {tenant_in(path.space)});
  }
  if (!outcome.blocker.fault.empty())
    throw ApiError(Status::conflict, outcome.blocker.fault, {tenant_in(path.space)});
  if (!outcome.existed)
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {tenant_in(path.space)});
  return {{"cluster_name", cluster_name}, {"pending", outcome.pending}};
}

Json forget_record(Call& call) {
  const TopicPath path = call.topic_path();
  call.allow_only({});
  call.registrar.settle();
  return {{"cluster_name", forget_topic(call.store, path, !call.is_tenant_scoped())}};
}

Json rescan_topics(Call& call) {
  call.allow_only({});
  const Clock::time_point start = Clock::now();
  const RescanSummary summary = call.registrar.rescan_now(call.who.tenant);
  Json reply{{"topics", summary.topics}};
  for (const auto& [key, names] : {std::pair{"recorded", &summary.recorded},
                                   {"unowned", &summary.unowned},
                                   {"deactivated", &summary.deactivated},
                                   {"reactivated", &summary.reactivated},
                                   {"copied", &summary.copied},
                                   {"grown", &summary.grown},
                                   {"deleted", &summary.deleted}}) {
    reply[key] = {{"count", names->size()}, {"names", first_of(*names)}};
  }
  reply["unreachable"] = json_of_clusters(summary.unreachable);
  reply["faults"] = first_of(summary.faults);
  reply["milliseconds"] = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start).count();
  return reply;
}

Json list_access(Call& call) {
  const std::string cluster_name = cluster_name_in(call.policy(), call.topic_path());
  std::vector<Row> rows;
  size_t others = 0;
  for (const Client& client : call.policy().clients_and_users()) {
    const Principal principal(call.effective->config->policy, client);
    const std::optional<Topic> topic = principal.find_topic(ClusterNameView(cluster_name));
    if (!topic) continue;
    if (!call.sees_tenant(client.tenant)) {
      // A share would otherwise tell whether another tenant's client exists.
      if (!principal.is_shared_with_it(*topic)) ++others;
      continue;
    }
    rows.push_back({client.login(),
                    [&client, rights = usable_rights(principal, *topic),
                     operations = principal.usable_operations(*topic),
                     written = principal.listed_name_of(*topic).text()]() -> Json {
                      return {{"login", client.login()},
                              {"rights", json_of(rights)},
                              {"operations", json_of(operations)},
                              {"written_as", written}};
                    }});
  }
  Json reply = call.page(std::move(rows));
  reply["other_clients"] = others;
  return reply;
}

}  // namespace tenantry::api
