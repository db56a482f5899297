// While the policy has `[usage]`, asks the clusters at each interval what they hold. Readiness does not
// depend on it.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "cluster/admin/admin_pool.h"
#include "control/state/state_store.h"
#include "control/usage/census.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

/// Thread-safe.
class CensusTaker {
 public:
  /// Starts no thread without a state.
  CensusTaker(DataPlane& data_plane, const StateStore& store, AdminPool& admins);

  /// Null before the first, and without `[usage]`.
  std::shared_ptr<const Census> latest() const;
  void stop() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  void survey_topics();
  void survey_groups();
  void publish();

  DataPlane& data_plane_;
  const StateStore& store_;
  AdminPool& admins_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Census> latest_;
  // The thread's own.
  ClusterSurveys surveys_;
  std::set<std::string> refusing_;  // the clusters that have been warned of
  std::jthread thread_;
};

}  // namespace tenantry
