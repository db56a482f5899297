// Writes to the state when tokens were last used, so that every replica can say, after a restart too.
#pragma once

#include <thread>

#include "control/state/state_store.h"
#include "telemetry/token_activity.h"

namespace tenantry {

class TokenUseRecorder {
 public:
  /// Starts no thread unless the store has a state.
  TokenUseRecorder(StateStore& store, TokenActivity& activity);

  void stop() { thread_ = {}; }

 private:
  std::jthread thread_;
};

}  // namespace tenantry
