// While the policy has `[usage]`, writes this replica's usage at each interval, and once more when it stops.
// Neither traffic nor readiness depends on it.
#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "control/billing/usage_index.h"
#include "control/billing/usage_ledger.h"
#include "control/usage/census_taker.h"
#include "control/usage/demand_tracker.h"

namespace tenantry {

/// Thread-safe.
class UsageRecorder {
 public:
  /// Starts no thread without a state.
  UsageRecorder(DataPlane& data_plane, const StateStore& store, DemandTracker& tracker,
                const CensusTaker& census, UsageIndex& index);
  ~UsageRecorder() { request_stop(); }

  bool is_saving() const { return is_saving_; }
  /// Begins the last write. The workers must have stopped.
  void request_stop();
  void stop() { thread_ = {}; }

 private:
  struct Logs {
    PartitionLog index;
    PartitionLog pages;
  };

  void run(const std::stop_token& stop);
  void step();
  void finish();
  bool is_out_of_time();
  void count();
  /// Gives the fault, or nothing.
  std::string save();
  void expire();

  DataPlane& data_plane_;
  const StateStore& store_;
  DemandTracker& tracker_;
  const CensusTaker& census_;
  UsageIndex& index_;
  std::atomic<bool> is_saving_ = true;
  std::atomic<Clock::time_point> stopped_at_ = Clock::time_point::max();
  // The thread's own. It has a connection to itself, since the pool's are given up first at a stop.
  Clock::time_point serving_at_ = Clock::now();  // when the proxy was last seen not to be draining
  UsageConfig config_;
  std::optional<UsageLedger> ledger_;
  std::map<AccountKey, ClientTraffic> uncounted_;
  std::optional<ClusterAdmin> admin_;
  std::optional<Logs> logs_;
  Clock::time_point tried_at_;
  std::optional<Clock::time_point> failing_since_;
  std::jthread thread_;
};

}  // namespace tenantry
