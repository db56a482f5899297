// Makes and checks a topic that keeps usage.
#pragma once

#include <string>

#include "cluster/admin/admin.h"

namespace tenantry {

/// Makes the topic if it is absent and `may_create`. Blocks, and throws std::runtime_error if it cannot be
/// made, or would lose records.
void open_usage_topic(ClusterAdmin& cluster, const std::string& name, bool may_create);

}  // namespace tenantry
