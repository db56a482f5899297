// The names that exist on a cluster.
#pragma once

#include "cluster/admin/admin.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

/// Asks every broker. Blocks, and throws std::runtime_error with the cause if any cannot answer.
ExistingNames survey_cluster(ClusterAdmin& admin);
ExistingNames survey_cluster(const ClusterConfig& cluster);

}  // namespace tenantry
