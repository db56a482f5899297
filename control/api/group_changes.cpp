// Routes that reset a group's offsets, and delete it.
#include "cluster/admin/group_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "control/api/handlers.h"
#include "control/topics/offset_reset.h"
#include "tenancy/principal.h"

namespace tenantry::api {
namespace {

using GroupByCluster = std::map<std::string, GroupFacts>;

[[noreturn]] void refuse_for_members(const TopicPath& path, const std::vector<GroupMember>& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const GroupMember& member : members)
    names.push_back(fmt::format("{} (client id {})", printable(member.id), printable(member.client_id)));
  throw ApiError(Status::conflict,
                 fmt::format("group {} has members; stop them first: {}", path.text(),
                             names.empty() ? "one has just joined" : some_of(names)),
                 {tenant_in(path.space)});
}

/// Every cluster must answer, and the group must have no member on any.
GroupByCluster find_idle_group(Call& call, const std::optional<std::string>& only) {
  const TopicPath path = call.topic_path();
  call.effective = call.store.latest();
  const Namespace& space = namespace_in(call.policy(), path.space);
  const std::string id = group_id_in(call);
  if (call.is_tenant_scoped()) require_open(space);
  GroupByCluster found;
  for (const std::string& cluster : clusters_of(space, only)) {
    std::optional<GroupFacts> group = describe_group(*call.admins.borrow(cluster), id);
    if (group && !group->members.empty()) refuse_for_members(path, group->members);
    if (group) found.emplace(cluster, std::move(*group));
  }
  if (found.empty()) throw ApiError(Status::not_found, "there is no group " + path.text(), {space.tenant});
  return found;
}

std::vector<std::string> topics_of(const GroupFacts& group) {
  std::set<std::string> topics;
  for (const GroupOffset& offset : group.offsets) topics.insert(offset.topic);
  return {topics.begin(), topics.end()};
}

/// `written` is as the group's clients write it, or its cluster name. Another namespace's topic must be one
/// that the group has read, or its offsets would be shown to whoever asked.
std::vector<std::string> topics_to_reset(const Call& call, const GroupFacts& group,
                                         const std::optional<std::string>& written) {
  std::vector<std::string> read = topics_of(group);
  if (!written) return read;
  const Namespace& home = namespace_in(call.policy(), call.space_id());
  const Principal resident(call.effective->config->policy,
                           std::make_shared<const Client>(Client{.tenant = home.tenant, .home = home.id()}));
  const OrRefusal<ClusterName> located = resident.locate_topic(ClientNameView(*written));
  const auto* meant = std::get_if<ClusterName>(&located);
  if (meant != nullptr && std::ranges::binary_search(read, meant->text())) return {meant->text()};
  if (std::ranges::binary_search(read, *written)) return {*written};
  if (meant != nullptr && call.sees_tenant(call.policy().owner_of(Kind::topic, *meant).space->tenant))
    return {meant->text()};
  return {};
}

Json describe_move(const std::string& cluster, const OffsetMove& move) {
  return {{"cluster", cluster},         {"topic", move.topic}, {"partition", move.partition},
          {"from", or_null(move.from)}, {"to", move.to},       {"lag", move.end_offset - move.to},
          {"note", or_null(move.note)}};
}

std::optional<int32_t> partition_in(const Json& body) {
  const Json given = body.value("partition", Json());
  if (given.is_null()) return std::nullopt;
  if (!given.is_number_integer() || given < 0 || given > INT32_MAX)
    bad_request(R"("partition" must be a whole number from 0)");
  return given.get<int32_t>();
}

}  // namespace

Json reset_group(Call& call) try {
  const TopicPath path = call.topic_path();
  call.allow_only({"to", "topic", "partition", "cluster"});
  const Json to = call.body.value("to", Json());
  const ResetTarget target = ResetTarget::parse(to.is_number() ? text_of(to) : call.required_text("to"));
  const std::optional<std::string> topic = call.text_in_body("topic");
  const std::optional<int32_t> partition = partition_in(call.body);
  const bool is_dry_run = call.is_dry_run();
  const GroupByCluster groups = find_idle_group(call, call.text_in_body("cluster"));
  if (target.offset && groups.size() > 1)
    bad_request("the group is on several clusters, whose offsets differ; give one with `--cluster`");

  Json moves = Json::array();
  std::map<std::string, Offsets> wanted;
  for (const auto& [cluster, group] : groups) {
    for (const OffsetMove& move : plan_reset(*call.admins.borrow(cluster), group,
                                             topics_to_reset(call, group, topic), partition, target)) {
      moves.push_back(describe_move(cluster, move));
      wanted[cluster][{move.topic, move.partition}] = move.to;
    }
  }
  if (moves.empty()) {
    const std::string what = partition ? fmt::format("partition {} of ", *partition) : "";
    throw ApiError(
        Status::not_found,
        topic ? fmt::format("there is no {}topic {} for group {}", what, printable(*topic), path.text())
              : fmt::format("group {} has no offsets on {}any topic; name one with `--topic`", path.text(),
                            what),
        {tenant_in(path.space)});
  }
  for (const auto& [cluster, offsets] : wanted) {
    if (!is_dry_run && !set_offsets(*call.admins.borrow(cluster), groups.at(cluster).summary, offsets))
      refuse_for_members(path, {});
  }
  return {{"cluster_name", group_id_in(call)}, {"dry_run", is_dry_run}, {"offsets", std::move(moves)}};
} catch (const std::invalid_argument& error) {
  throw ApiError(Status::bad_request, error.what(), {call.arguments[0]});
}

Json remove_group(Call& call) {
  const bool is_dry_run = call.is_dry_run();
  const GroupByCluster groups = find_idle_group(call, call.parameter("cluster"));
  std::set<std::string> topics;
  for (const auto& [cluster, group] : groups) {
    for (std::string& topic : topics_of(group)) topics.insert(std::move(topic));
    if (!is_dry_run && !delete_group(*call.admins.borrow(cluster), group.summary))
      refuse_for_members(call.topic_path(), {});
  }
  return {{"cluster_name", group_id_in(call)},
          {"dry_run", is_dry_run},
          {"clusters", keys_of(groups)},
          {"topics", topics}};
}

}  // namespace tenantry::api
