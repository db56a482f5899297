// Operators' overrides of the clusters that failover listeners choose.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "control/state/state_store.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

/// The state holds one for each list of clusters, since replicas may bind other addresses. Thread-safe.
class FailoverPins {
 public:
  FailoverPins(StateStore& store, DataPlane& data_plane) : store_(store), data_plane_(data_plane) {}

  /// Puts in force what the state holds, and from then on follows it.
  void start();
  void stop() { thread_ = {}; }

  /// Pins each of these listeners to the cluster, or with none leaves the choice to it. If the state cannot
  /// take that, it holds on this replica until the state has another word, and the cause is returned.
  std::string set(const std::vector<size_t>& listeners, const std::optional<std::string>& cluster);
  bool is_local(size_t listener) const;

 private:
  struct LocalPin {
    std::string cluster;    // empty for none
    std::string overrides;  // the state's note at the time
  };

  std::string store(const std::vector<size_t>& listeners, const std::string& cluster);
  void apply();

  StateStore& store_;
  DataPlane& data_plane_;
  mutable std::mutex mutex_;
  std::map<size_t, LocalPin> local_;  // by listener
  std::jthread thread_;
};

}  // namespace tenantry
