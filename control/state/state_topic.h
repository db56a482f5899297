// The state topic as Kafka must keep it: one partition, compacted.
#pragma once

#include <chrono>
#include <string>

#include "cluster/admin/admin.h"

namespace tenantry {

/// A reader that has been out of touch for longer may have missed a deletion that Kafka has since dropped.
inline constexpr std::chrono::hours longest_safe_gap{1};

/// Gives the topic's id. Blocks, and throws std::runtime_error if it is absent or would lose records.
std::string open_state_topic(ClusterAdmin& cluster, const std::string& name, bool may_create);

}  // namespace tenantry
