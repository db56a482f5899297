// Ends throttles when their time is over.
#pragma once

#include <thread>

#include "control/state/state_store.h"

namespace tenantry {

class ThrottleExpiry {
 public:
  /// Starts no thread unless the store has a state.
  explicit ThrottleExpiry(StateStore& store);

  void stop() {
    ender_ = {};
    eraser_ = {};
  }

 private:
  // Two threads, since erasing waits for the state's cluster and ending must not.
  std::jthread ender_;
  std::jthread eraser_;
};

}  // namespace tenantry
