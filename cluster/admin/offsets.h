// Where partitions start and end, and where a time falls in them.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

using TopicPartition = std::pair<std::string, int32_t>;
using Offsets = std::map<TopicPartition, int64_t>;

inline constexpr int64_t at_start = -2;
inline constexpr int64_t at_end = -1;
enum class Isolation : uint8_t { uncommitted, committed };

/// `topics` come from `describe_topics`. `time` is milliseconds since 1970 or one of the two above; the
/// offset is -1 if no record is that late. Leaves out a partition whose leader does not answer.
Offsets list_offsets(ClusterAdmin& cluster, const std::vector<Value>& topics, int64_t time,
                     Isolation isolation = Isolation::uncommitted);

}  // namespace tenantry
