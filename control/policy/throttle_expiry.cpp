#include "control/policy/throttle_expiry.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <stdexcept>

#include "base/thread.h"

namespace tenantry {

ThrottleExpiry::ThrottleExpiry(StateStore& store) {
  using namespace std::chrono_literals;
  if (!store.has_state()) return;
  ender_ = start_service_thread("throttle-end", [&store](const std::stop_token& stop) {
    while (sleep_for(stop, 250ms)) store.end_throttles();
  });
  eraser_ = start_service_thread("throttle-erase", [&store](const std::stop_token& stop) {
    for (auto pause = 1s; sleep_for(stop, pause);) {
      try {
        store.erase_ended_throttles();
        pause = 1s;
      } catch (const std::runtime_error& error) {
        spdlog::debug("cannot erase the throttles that are over yet: {}", error.what());
        pause = 10s;
      }
    }
  });
}

}  // namespace tenantry
