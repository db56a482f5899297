// Routes that look into Kafka: partitions, groups, lag and messages.
#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

#include "base/crypto.h"
#include "cluster/admin/groups.h"
#include "control/api/handlers.h"
#include "control/inspect/decoding.h"
#include "control/inspect/peek.h"
#include "schemas/http_registry.h"

namespace tenantry::api {
namespace {

bool sees_group(const Call& call, const Owner& owner) {
  return !call.is_tenant_scoped() || (owner.space != nullptr && call.sees_tenant(owner.space->tenant));
}

Json name_group(const Owner& owner, const GroupSummary& group) {
  const bool is_prefixed = owner.space != nullptr && !owner.adopted;
  return {{"name", is_prefixed ? group.id.substr(owner.space->prefix.size()) : group.id},
          {"namespace", owner.space != nullptr ? Json(owner.space->id()) : Json()},
          {"cluster_name", group.id},
          {"type", group.type},
          {"state", group.state}};
}

void add_open_transaction(std::optional<int64_t> stable_offset, std::optional<int64_t> end_offset,
                          Json& partition) {
  if (stable_offset && stable_offset < end_offset) partition["stable_offset"] = *stable_offset;
}

Json describe_offset(const GroupOffset& offset) {
  Json row{{"topic", offset.topic},
           {"partition", offset.partition},
           {"committed", or_null(offset.committed)},
           {"end_offset", or_null(offset.end_offset)},
           {"lag", or_null(offset.lag)}};
  add_open_transaction(offset.stable_offset, offset.end_offset, row);
  if (offset.committed && offset.first_offset > offset.committed)
    row["lost"] = *offset.first_offset - *offset.committed;
  if (offset.is_unknown())
    row["unknown"] = !offset.end_offset ? "no leader" : offset.committed ? "beyond the end" : "no commit";
  return row;
}

Json describe(const Call& call, const GroupFacts& group) {
  Json members = Json::array();
  for (const GroupMember& member : group.members)
    members.push_back({{"id", member.id}, {"client_id", member.client_id}, {"topics", member.topics}});
  Json offsets = Json::array();
  std::optional<int64_t> lag;
  bool is_partial = false;
  for (const GroupOffset& offset : group.offsets) {
    offsets.push_back(describe_offset(offset));
    if (offset.lag) lag = lag.value_or(0) + *offset.lag;
    is_partial = is_partial || offset.is_unknown();
  }
  Json described =
      name_group(call.policy().owner_of(Kind::group, ClusterNameView(group.summary.id)), group.summary);
  // Zero would read as "up to date".
  described["lag"] = is_partial && lag == 0 ? Json() : or_null(lag);
  if (is_partial) described["lag_is_partial"] = true;
  described["members"] = std::move(members);
  described["offsets"] = std::move(offsets);
  return described;
}

Json inspect_on(const Call& call, ClusterAdmin& admin, const std::string& topic) {
  Json partitions = Json::array();
  for (const PartitionFacts& facts : partitions_of(admin, topic)) {
    partitions.push_back({{"partition", facts.partition},
                          {"leader", facts.leader},
                          {"first_offset", or_null(facts.first_offset)},
                          {"end_offset", or_null(facts.end_offset)}});
    add_open_transaction(facts.stable_offset, facts.end_offset, partitions.back());
  }
  Json groups = Json::array();
  size_t others = 0;
  for (const GroupFacts& group : partitions.empty() ? std::vector<GroupFacts>() : groups_on(admin, topic)) {
    if (sees_group(call, call.policy().owner_of(Kind::group, ClusterNameView(group.summary.id)))) {
      groups.push_back(describe(call, group));
    } else if (!is_reserved(Kind::group, ClusterNameView(group.summary.id))) {
      ++others;
    }
  }
  return {{"exists", !partitions.empty()},
          {"partitions", partitions},
          {"groups", groups},
          {"other_groups", others}};
}

Json encode(const std::optional<std::string>& bytes, const std::string& encoding, bool was_cut) {
  if (!bytes) return {};
  const auto invalid = utf8::find_invalid(bytes->begin(), bytes->end());
  // A cut can fall inside a character, which has up to four bytes.
  if (encoding == "auto" && bytes->end() - invalid <= (was_cut ? 3 : 0))
    return {{"encoding", "utf8"}, {"data", std::string(bytes->begin(), invalid)}};
  if (encoding == "utf8") return {{"encoding", "utf8"}, {"data", *bytes}};
  return {{"encoding", "base64"}, {"data", crypto::to_base64(*bytes)}};
}

Json describe(const PeekedMessage& message, const std::string& encoding) {
  Json headers = Json::array();
  for (const auto& [name, value] : message.headers) {
    const bool was_cut = message.cut_headers.contains(headers.size());
    Json& header = headers.emplace_back(Json{{"name", name}, {"value", encode(value, encoding, false)}});
    if (was_cut) header["cut"] = true;
  }
  const bool was_cut = message.value && message.value->size() < message.value_size;
  Json described{{"partition", message.partition},
                 {"offset", message.offset},
                 {"time", message.time},
                 {"key", encode(message.key, encoding, message.key_was_cut)},
                 {"value", encode(message.value, encoding, was_cut)},
                 {"value_size", message.value_size},
                 {"headers", headers}};
  for (const auto& [part, is_cut] :
       {std::pair{"key", message.key_was_cut}, {"value", was_cut}, {"headers", message.lacks_headers}}) {
    if (is_cut) described["cut"].push_back(part);
  }
  return described;
}

/// Puts JSON in place of each key and value that starts with a schema's id, or else says why it cannot.
void add_decodings(const Call& call, const std::string& tenant, const PeekResult& result, Json& messages) {
  std::vector<Decoding> parts;
  std::vector<Json*> places;
  for (size_t index = 0; index < messages.size(); ++index) {
    const PeekedMessage& message = result.messages[index];
    const auto add = [&](const char* key, const std::optional<std::string>& bytes, bool was_cut) {
      if (!bytes) return;
      parts.push_back({*bytes, was_cut});
      places.push_back(&messages[index][key]);
    };
    add("key", message.key, message.key_was_cut);
    add("value", message.value, message.value && message.value->size() < message.value_size);
  }
  schemas::HttpRegistry registry(require_registry(call), call.admins.abandonment());
  decode_all(parts, registry, [&](ClusterNameView subject) {
    const Namespace* space = call.policy().owner_of(Kind::subject, subject).space;
    return space != nullptr && space->tenant == tenant;
  });
  for (size_t index = 0; index < parts.size(); ++index) {
    const Decoding& part = parts[index];
    Json& place = *places[index];
    if (!part.json.empty()) place = {{"encoding", "json"}, {"data", part.json}};
    if (part.schema_id) place["schema_id"] = *part.schema_id;
    if (!part.error.empty()) place["decode_error"] = part.error;
  }
}

PeekQuery query_of(const Call& call, const std::string& topic) {
  const auto bound = [&](std::string_view name) { return call.number_parameter(name, 0, INT64_MAX - 1); };
  PeekQuery query{.topic = topic,
                  .from_offset = bound("from_offset"),
                  .to_offset = bound("to_offset"),
                  .from_time = bound("from_time"),
                  .to_time = bound("to_time"),
                  .text = call.parameter("text").value_or(""),
                  .pattern = call.parameter("pattern").value_or(""),
                  .newest = call.flag_parameter("newest"),
                  .limit = static_cast<size_t>(call.number_parameter("limit", 1, 500).value_or(20))};
  if (const std::optional<int64_t> partition = call.number_parameter("partition", 0, INT32_MAX))
    query.partition = static_cast<int32_t>(*partition);
  return query;
}

/// The one that is asked for, or else the namespace's first that has the topic.
std::string cluster_to_read(const Call& call, const TopicPath& path, const std::string& topic) {
  const std::vector<std::string> clusters =
      clusters_of(namespace_in(call.policy(), path.space), call.parameter("cluster"));
  Unreachable unreachable;
  for (const std::string& cluster : clusters) {
    try {
      if (!call.admins.borrow(cluster)->topics_named({topic}).empty()) return cluster;
    } catch (const std::runtime_error& error) {
      unreachable.emplace(cluster, error.what());
    }
  }
  if (!unreachable.empty()) throw std::runtime_error(tenantry::describe(unreachable));
  throw ApiError(Status::not_found, "there is no topic " + path.text(), {tenant_in(path.space)});
}

}  // namespace

Json ask_clusters(const Call& call, const std::vector<std::string>& clusters, const Json& blank,
                  const std::function<Json(ClusterAdmin&)>& ask) {
  Unreachable unreachable;
  const auto answers = call.admins.ask_each(
      clusters, unreachable, [&](const std::string& /*cluster*/, ClusterAdmin& admin) { return ask(admin); });
  Json entries = Json::array();
  for (const std::string& cluster : clusters) {
    Json entry{{"cluster", cluster}, {"error", or_null(unreachable[cluster])}};
    entry.update(answers.contains(cluster) ? answers.at(cluster) : blank);
    entries.push_back(std::move(entry));
  }
  return entries;
}

bool is_nowhere(const Json& entries, const Json& blank, const char* key) {
  return std::all_of(entries.begin(), entries.end(), [&](const Json& entry) {
    return entry.at("error").is_null() && entry.at(key) == blank.at(key);
  });
}

Json inspect_topic(Call& call) {
  const TopicPath path = call.topic_path();
  const std::string topic = cluster_name_in(call.policy(), path);
  const Json blank{
      {"exists", false}, {"partitions", Json::array()}, {"groups", Json::array()}, {"other_groups", 0}};
  Json clusters = ask_clusters(call, namespace_in(call.policy(), path.space).clusters, blank,
                               [&](ClusterAdmin& admin) { return inspect_on(call, admin, topic); });
  if (is_nowhere(clusters, blank, "exists") && !call.effective->state->topics.contains(topic)) {
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {tenant_in(path.space)});
  }
  return {{"name", path.name},
          {"namespace", path.space},
          {"cluster_name", topic},
          {"clusters", std::move(clusters)}};
}

Json read_messages(Call& call) {
  const TopicPath path = call.topic_path();
  const PeekQuery query = query_of(call, cluster_name_in(call.policy(), path));
  const std::string encoding = call.parameter("encoding").value_or("auto");
  if (encoding != "auto" && encoding != "utf8" && encoding != "base64") {
    bad_request(R"("encoding" must be auto, utf8 or base64, not )" + printable(encoding));
  }
  const bool decodes = call.flag_parameter("decode");
  if (decodes) require_registry(call);
  const std::string cluster = cluster_to_read(call, path, query.topic);
  try {
    const PeekResult result = peek(*call.admins.borrow(cluster), query);
    Json messages = Json::array();
    for (const PeekedMessage& message : result.messages) messages.push_back(describe(message, encoding));
    if (decodes) add_decodings(call, tenant_in(path.space), result, messages);
    return {{"cluster", cluster},
            {"messages", std::move(messages)},
            {"scanned", result.scanned},
            {"stopped_by", or_null(result.stopped_by)},
            {"open_transactions", result.open_partitions}};
  } catch (const std::invalid_argument& error) {
    bad_request(error.what());
  }
}

Json list_all_groups(Call& call) {
  const std::optional<std::string> only = call.space_parameter();
  Unreachable unreachable;
  const auto groups = call.admins.ask_each(
      only ? namespace_in(call.policy(), *only).clusters : call.admins.clusters(), unreachable,
      [](const std::string& /*cluster*/, ClusterAdmin& admin) { return list_groups(admin); });
  std::vector<Row> rows;
  for (const auto& entry : groups) {
    for (const GroupSummary& group : entry.second) {
      const Owner owner = call.policy().owner_of(Kind::group, ClusterNameView(group.id));
      if (owner.space == nullptr || !sees_group(call, owner) || (only && owner.space->id() != *only))
        continue;
      const auto render = [&, owner] {
        Json row = name_group(owner, group);
        row["cluster"] = entry.first;
        return row;
      };
      rows.push_back({group.id + '\0' + entry.first, render, group.id});
    }
  }
  Json reply = call.page(std::move(rows));
  reply["unreachable"] = json_of_clusters(unreachable);
  return reply;
}

std::string group_id_in(const Call& call) {
  const TopicPath path = call.topic_path();
  const Namespace& space = namespace_in(call.policy(), path.space);
  const bool is_adopted = std::ranges::any_of(
      space.adopted(Kind::group), [&](const NamePattern& pattern) { return pattern.matches(path.name); });
  std::string id = is_adopted ? path.name : space.prefix + path.name;
  if (call.policy().owner_of(Kind::group, ClusterNameView(id)).space != &space)
    throw ApiError(Status::not_found, "there is no group " + path.text(), {space.tenant});
  return id;
}

Json inspect_group(Call& call) {
  const TopicPath path = call.topic_path();
  const Namespace& space = namespace_in(call.policy(), path.space);
  const std::string id = group_id_in(call);
  const Json blank{{"group", nullptr}};
  Json clusters = ask_clusters(call, space.clusters, blank, [&](ClusterAdmin& admin) -> Json {
    const std::optional<GroupFacts> group = describe_group(admin, id);
    return group ? Json{{"group", describe(call, *group)}} : blank;
  });
  if (is_nowhere(clusters, blank, "group"))
    throw ApiError(Status::not_found, "there is no group " + path.text(), {tenant_in(path.space)});
  return {{"name", path.name},
          {"namespace", path.space},
          {"cluster_name", id},
          {"held_by", describe_holding_quotas(call, space)},
          {"clusters", std::move(clusters)}};
}

}  // namespace tenantry::api
