// Routes for topics and their records.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "config/model/rights_json.h"
#include "control/api/handlers.h"
#include "control/inspect/explain.h"
#include "control/inspect/limit_view.h"
#include "control/inspect/right_sources.h"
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

/// Its relay makes such a topic again, so the reply names the ontology.
Json with_ontology(const Call& call, const TopicPath& path, const std::string& cluster_name, Json reply) {
  for (const Ontology& ontology : namespace_in(call.policy(), path.space).ontologies) {
    if (std::ranges::count(ontology.topics(), cluster_name) > 0) reply["ontology"] = ontology.name;
  }
  return reply;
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

SettingChanges setting_changes_in(const Json& body) {
  const TopicSettings settings = settings_in(body);
  SettingChanges changes(settings.begin(), settings.end());
  const Json names = body.value("reset", Json::array());
  if (!names.is_array()) bad_request(R"("reset" must be a list of settings' names)");
  for (const Json& name : names) {
    if (!name.is_string()) bad_request(R"("reset" must be a list of settings' names)");
    const auto& text = name.get_ref<const std::string&>();
    if (settings.contains(text))
      bad_request(fmt::format("setting {} is both set and reset; keep one", printable(text)));
    changes[text] = std::nullopt;
  }
  if (changes.empty()) bad_request(R"(there is nothing to change; give "settings" or "reset")");
  return changes;
}

Json describe_settings(ClusterAdmin& admin, const std::string& topic) {
  Json settings = Json::array();
  for (const auto& [name, setting] : admin.all_settings_of(topic))
    settings.push_back({{"name", name},
                        {"value", or_null(setting.value)},
                        {"source", setting.is_own ? "topic" : "default"}});
  return {{"settings", std::move(settings)}};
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
  return with_ontology(call, path, found->first, describe(found->first, found->second));
}

Json post_topic(Call& call) {
  call.allow_only({"namespace", "name", "partitions", "replication_factor", "settings", "qualified"});
  const TopicPath path{call.required_text("namespace"), call.required_text("name")};
  call.require_access_to(path.space);
  const NewTopic wanted{
      .partitions = call.count_in_body("partitions", most_partitions).value_or(-1),
      .replication_factor = call.count_in_body("replication_factor", INT16_MAX).value_or(-1),
      .settings = settings_in(call.body)};
  const Json qualified = call.body.value("qualified", Json(false));
  if (!qualified.is_boolean()) bad_request(R"("qualified" must be true or false)");
  const TopicChange change = create_topic(call.store, call.admins, path, wanted, qualified.get<bool>());
  call.data_plane.note_new_topic(ClusterNameView(change.cluster_name));
  return describe(change);
}

Json patch_topic(Call& call) {
  const TopicPath path = call.topic_path();
  call.allow_only({"partitions"});
  const std::optional<int32_t> partitions = call.count_in_body("partitions", most_partitions);
  if (!partitions) bad_request(R"("partitions" is missing)");
  return describe(grow_topic(call.store, call.admins, path, *partitions));
}

Json show_topic_settings(Call& call) {
  const TopicPath path = call.topic_path();
  const Namespace& space = namespace_in(call.policy(), path.space);
  const std::string topic = cluster_name_in(call.policy(), path);
  const Json blank{{"settings", Json::array()}};
  Json clusters = ask_clusters(call, space.clusters, blank,
                               [&](ClusterAdmin& admin) { return describe_settings(admin, topic); });
  if (is_nowhere(clusters, blank, "settings"))
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {space.tenant});
  return {{"name", path.name},
          {"namespace", path.space},
          {"cluster_name", topic},
          {"bounds", limits_of_namespace(call.policy().spec(), space).at("bounds")},
          {"clusters", std::move(clusters)}};
}

Json change_topic_settings(Call& call) {
  const TopicPath path = call.topic_path();
  call.allow_only({"settings", "reset"});
  const SettingChanges wanted = setting_changes_in(call.body);
  call.effective = call.store.latest();
  // The platform may have closed it to keep its data as it is.
  if (call.is_tenant_scoped()) require_open(namespace_in(call.policy(), path.space));
  Json changes = Json::array();
  for (const SettingChange& change :
       change_settings(call.admins, call.policy(), path, wanted, call.is_dry_run())) {
    changes.push_back({{"cluster", change.cluster},
                       {"name", change.name},
                       {"from", or_null(change.from)},
                       {"to", or_null(change.to)}});
  }
  return {{"cluster_name", cluster_name_in(call.policy(), path)},
          {"dry_run", call.is_dry_run()},
          {"changes", std::move(changes)}};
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
  return with_ontology(call, path, cluster_name,
                       {{"cluster_name", cluster_name}, {"pending", outcome.pending}});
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
                                   {"updated", &summary.updated},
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
  const TopicPath path = call.topic_path();
  const std::string cluster_name = cluster_name_in(call.policy(), path);
  const Namespace& space = namespace_in(call.policy(), path.space);
  const std::string local_name = local_name_of(
      call.policy().owner_of(Kind::topic, ClusterNameView(cluster_name)), ClusterNameView(cluster_name));
  const Grant target = target_for(space, local_name);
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
    rows.push_back(
        {client.login(),
         [&, rights = usable_rights(principal, *topic), operations = principal.usable_operations(*topic),
          written = principal.listed_name_of(*topic).text()]() -> Json {
           return {{"login", client.login()},
                   {"rights", json_of(rights)},
                   {"operations", json_of(operations)},
                   {"written_as", written},
                   {"sources", sources_of_rights(call.policy(), client, target, call.who.tenant)}};
         }});
  }
  Json reply = call.page(std::move(rows));
  reply["other_clients"] = others;
  reply["shared_with"] = guests_of(call.policy(), space, local_name);
  reply["everyone"] = json_of(space.is_open() ? space.everyone : Rights{});
  reply["by_rule"] =
      std::ranges::any_of(call.effective->files->oauth, &IssuerTrust::makes_clients, &OAuthConfig::trust);
  return reply;
}

}  // namespace tenantry::api
