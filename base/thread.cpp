#include "base/thread.h"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>

#include <condition_variable>
#include <exception>
#include <mutex>

namespace tenantry {

void name_this_thread(const char* name) noexcept {
  prctl(PR_SET_NAME, name);
}

void log_thread_failure(const char* name) noexcept {
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      spdlog::error("the thread {} failed: {}", name, error.what());
    } catch (...) {
      spdlog::error("the thread {} failed", name);
    }
  } catch (...) {  // with no memory, logging fails too
  }
}

bool sleep_for(const std::stop_token& stop, std::chrono::nanoseconds time) {
  // Not condition_variable_any, which allocates: this runs after an allocation has failed.
  std::mutex mutex;
  std::condition_variable wake;
  const std::stop_callback on_stop(stop, [&] {
    const std::lock_guard held(mutex);
    wake.notify_one();
  });
  std::unique_lock lock(mutex);
  return !wake.wait_for(lock, time, [&] { return stop.stop_requested(); });
}

std::jthread start_service_thread(const char* name, std::function<void(const std::stop_token&)> loop) {
  return start_thread(name, [name, run = std::move(loop)](const std::stop_token& stop) {
    do {
      try {
        return run(stop);
      } catch (...) {
        log_thread_failure(name);
      }
    } while (sleep_for(stop, std::chrono::seconds(1)));
  });
}

}  // namespace tenantry
