// Offsets, and groups of every kind: classic, consumer, share and streams. Calls block and throw as
// ClusterAdmin's do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

struct PartitionFacts {
  int32_t partition = 0;
  int32_t leader = -1;
  std::optional<int64_t> first_offset;  // all three absent while it has no leader
  std::optional<int64_t> end_offset;
  std::optional<int64_t> stable_offset;  // before the end while a transaction is open
};

struct GroupSummary {
  std::string id;
  std::string type;  // classic, consumer, share or streams
  std::string state;
  int32_t coordinator = 0;
};

struct GroupMember {
  std::string id;
  std::string client_id;
  std::map<std::string, std::vector<int32_t>> topics;  // assigned partitions; none for a bare subscription
};

struct GroupOffset {
  /// Whether records may wait here that `lag` does not count.
  bool is_unknown() const { return !lag && (committed || !end_offset || first_offset != end_offset); }

  std::string topic;
  int32_t partition = 0;
  std::optional<int64_t> committed;
  std::optional<int64_t> first_offset;
  std::optional<int64_t> end_offset;
  std::optional<int64_t> stable_offset;
  std::optional<int64_t> lag;  // absent with no commit, one beyond the end, or no leader
};

struct GroupFacts {
  GroupSummary summary;
  std::vector<GroupMember> members;
  /// For every partition that is assigned or has a commit, and the others of those topics unless they are
  /// empty.
  std::vector<GroupOffset> offsets;
};

/// Empty if the topic does not exist.
std::vector<PartitionFacts> partitions_of(ClusterAdmin& cluster, const std::string& topic);

/// In the order of their ids, here and below.
std::vector<GroupSummary> list_groups(ClusterAdmin& cluster);
/// Every group, with the records that lie beyond its commits. That is absent for one with no commit, or with
/// one on a partition whose leader does not answer.
std::map<std::string, std::optional<int64_t>> list_group_lags(ClusterAdmin& cluster);
std::optional<GroupFacts> describe_group(ClusterAdmin& cluster, const std::string& id);
/// The groups with a member or a commit on the topic, with only that topic's members and offsets.
std::vector<GroupFacts> groups_on(ClusterAdmin& cluster, const std::string& topic);
/// For each of the topics that has any, the groups with a live member that subscribes to it or is assigned
/// it.
std::map<std::string, std::vector<std::string>> live_groups_on(ClusterAdmin& cluster,
                                                               const std::vector<std::string>& topics);

}  // namespace tenantry
