// Works out where a group's offsets are to go.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/admin/groups.h"

namespace tenantry {

struct ResetTarget {
  /// `earliest`, `latest`, an offset, a date or an RFC 3339 time. Throws std::invalid_argument.
  static ResetTarget parse(const std::string& text);

  std::optional<int64_t> offset;
  int64_t time = 0;  // without an offset, what `list_offsets` takes
};

struct OffsetMove {
  std::string topic;
  int32_t partition = 0;
  std::optional<int64_t> from;
  int64_t to = 0;
  int64_t end_offset = 0;
  std::string note;  // why `to` is not just what was asked for
};

/// For every partition of the topics, or for one. Blocks. Throws std::invalid_argument if no partition holds
/// the offset, and std::runtime_error if one cannot be asked.
std::vector<OffsetMove> plan_reset(ClusterAdmin& cluster, const GroupFacts& group,
                                   const std::vector<std::string>& topics, std::optional<int32_t> only,
                                   const ResetTarget& target);

}  // namespace tenantry
