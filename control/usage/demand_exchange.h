// Runs the tracker, and while the policy has `[usage]`, the topic. Readiness depends on neither.
#pragma once

#include <thread>

#include "cluster/admin/admin_pool.h"
#include "control/state/state_store.h"
#include "control/usage/demand_tracker.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

class DemandExchange {
 public:
  /// Starts no thread unless the workers count clients.
  DemandExchange(DataPlane& data_plane, const StateStore& store, AdminPool& admins);

  DemandTracker& tracker() { return tracker_; }
  /// Begins to tell the other replicas that this one has gone.
  void request_stop() { thread_.request_stop(); }
  void stop() { thread_ = {}; }

 private:
  DemandTracker tracker_;
  std::jthread thread_;
};

}  // namespace tenantry
