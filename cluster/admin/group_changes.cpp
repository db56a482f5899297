#include "cluster/admin/group_changes.h"

#include "protocol/frame.h"

namespace tenantry {
namespace {

/// The last that names topics.
constexpr int16_t offset_commit_version = 9;

/// False for what a group with members answers.
bool is_accepted(const Value& entry, const GroupSummary& group) {
  const ErrorCode error = entry["ErrorCode"].error();
  if (error == ErrorCode::non_empty_group || error == ErrorCode::unknown_member_id ||
      error == ErrorCode::illegal_generation || error == ErrorCode::rebalance_in_progress)
    return false;
  require_no_error(error, "group " + printable(group.id));
  return true;
}

}  // namespace

bool set_offsets(ClusterAdmin& cluster, const GroupSummary& group, const Offsets& offsets) {
  const bool is_share = group.type == "share";
  const Api api = is_share ? Api::alter_share_group_offsets : Api::offset_commit;
  const char* const name_field = is_share ? "TopicName" : "Name";
  Value request = new_request(api);
  request["GroupId"].set(group.id);
  Value& topics = request["Topics"];
  for (const auto& [place, offset] : offsets) {
    if (topics.items().empty() || topics.items().back()[name_field].text() != place.first)
      topics.append()[name_field].set(place.first);
    Value& partition = topics.edit_items().back()["Partitions"].append();
    partition["PartitionIndex"].set(int64_t{place.second});
    partition[is_share ? "StartOffset" : "CommittedOffset"].set(offset);
  }
  const Value reply = cluster.call(group.coordinator, api, request, offset_commit_version);
  if (is_share && !is_accepted(reply, group)) return false;
  for (const Value& topic : reply[is_share ? "Responses" : "Topics"].items()) {
    for (const Value& partition : topic["Partitions"].items()) {
      if (!is_accepted(partition, group)) return false;
    }
  }
  return true;
}

bool delete_group(ClusterAdmin& cluster, const GroupSummary& group) {
  Value request = new_request(Api::delete_groups);
  request["GroupsNames"].append().set(group.id);
  const Value reply = cluster.call(group.coordinator, Api::delete_groups, request);
  if (reply["Results"].items().empty()) throw std::runtime_error("Kafka's reply leaves out the group");
  const Value& result = reply["Results"].items().front();
  return result["ErrorCode"].error() == ErrorCode::group_id_not_found || is_accepted(result, group);
}

void remove_members(ClusterAdmin& cluster, const GroupFacts& group) {
  const GroupSummary& summary = group.summary;
  const Api api = summary.type == "share"     ? Api::share_group_heartbeat
                  : summary.type == "streams" ? Api::streams_group_heartbeat
                                              : Api::leave_group;
  for (const GroupMember& member : group.members) {
    Value request = new_request(api);
    request["GroupId"].set(summary.id);
    request["MemberId"].set(member.id);
    if (api == Api::leave_group) {
      request["Members"].append()["MemberId"].set(member.id);
    } else {
      request["MemberEpoch"].set(int64_t{-1});
    }
    cluster.call(summary.coordinator, api, request);  // deleting the group tells whether it has worked
  }
}

}  // namespace tenantry
