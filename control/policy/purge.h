// Deletes what a tenant has left on the clusters and the schema registry.
#pragma once

#include <string>

#include "cluster/admin/admin_pool.h"
#include "control/state/state_store.h"

namespace tenantry {

/// Blocks. It deletes all that it can, and then throws std::runtime_error if anything is left, which another
/// call will try again.
void purge_leftovers(StateStore& store, AdminPool& admins, const std::string& tenant);

}  // namespace tenantry
