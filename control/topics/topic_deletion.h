// Deletes topics from every cluster, now or once a cluster is back.
#pragma once

#include "cluster/admin/admin_pool.h"
#include "control/state/state_store.h"
#include "tenancy/rules/environment.h"

namespace tenantry {

struct DeletionOutcome {
  DeletionBlocker blocker;
  bool existed = false;
  std::vector<std::string> pending;
};

/// Deletes each topic from its namespace's clusters but `spared`, unless groups have live members on it.
/// Works without a state too, while every cluster answers. Blocks, and throws std::runtime_error if it can do
/// nothing.
ByName<DeletionOutcome> delete_topics(StateStore& store, AdminPool& admins,
                                      const std::shared_ptr<const EffectiveConfig>& seen_in,
                                      const std::vector<std::string>& cluster_names,
                                      const std::string& spared = "");

}  // namespace tenantry
