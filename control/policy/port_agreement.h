// Gives a broker whose id leads to a port that is taken a free one, which every replica uses and keeps.
#pragma once

#include <thread>

#include "control/state/state_store.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

class PortAgreement {
 public:
  PortAgreement(StateStore& store, DataPlane& data_plane) : store_(store), data_plane_(data_plane) {}

  /// Puts in force what the state holds, and from then on follows it and adds to it. Without a state it does
  /// nothing.
  void start();
  void stop() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  void apply() const;
  void plan(Draft& draft) const;

  StateStore& store_;
  DataPlane& data_plane_;
  std::jthread thread_;
};

}  // namespace tenantry
