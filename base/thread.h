// Threads that have a name, and whose exceptions never end the process.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <thread>
#include <utility>

namespace tenantry {

/// For `top -H` and debuggers. Linux keeps the first 15 characters.
void name_this_thread(const char* name) noexcept;
/// Logs the exception that is being handled, as a failure of this thread.
void log_thread_failure(const char* name) noexcept;
/// False if a stop was requested before the time had passed.
bool sleep_for(const std::stop_token& stop, std::chrono::nanoseconds time);

/// Runs `body` once, with the thread's stop token if it takes one. What it throws is logged, and ends the
/// thread. `name` must be a literal. Throws std::system_error if no thread can be started.
template <typename Body>
[[nodiscard]] std::jthread start_thread(const char* name, Body body) {
  return std::jthread([name, run = std::move(body)](const std::stop_token& stop) mutable {
    name_this_thread(name);
    try {
      if constexpr (std::invocable<Body&, const std::stop_token&>) {
        run(stop);
      } else {
        run();
      }
    } catch (...) {
      log_thread_failure(name);
    }
  });
}

/// For a loop that the process cannot do without. If `loop` throws, that is logged and it is run again a
/// second later, until it returns or a stop is requested.
[[nodiscard]] std::jthread start_service_thread(const char* name,
                                                std::function<void(const std::stop_token&)> loop);

}  // namespace tenantry
