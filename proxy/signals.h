// Takes signals on a thread of their own, so that SIGTERM ends the process in time whichever thread is stuck.
#pragma once

#include <chrono>
#include <functional>

namespace tenantry {

/// For requests in flight. The process ends within 8 s, which fits in the 10 s that Docker waits.
inline constexpr std::chrono::milliseconds drain_limit{7'200};

/// Must come before any other thread starts. Until there is a `SignalHandler`, SIGTERM and SIGINT end the
/// process at once, and a SIGHUP is kept.
void watch_signals();

/// Is told of SIGHUP, SIGINT and SIGTERM while it exists. `handle` must not block.
class SignalHandler {
 public:
  explicit SignalHandler(std::function<void(int signal)> handle);
  SignalHandler(const SignalHandler&) = delete;
  SignalHandler& operator=(const SignalHandler&) = delete;
  ~SignalHandler();
};

}  // namespace tenantry
