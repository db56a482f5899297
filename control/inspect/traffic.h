// The last minutes of each namespace's traffic through this replica, for the console's charts.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "telemetry/metrics.h"

namespace tenantry {

/// Thread-safe.
class Traffic {
 public:
  static constexpr std::chrono::seconds step{5};

  struct Sample {
    int64_t time = 0;  // milliseconds since 1970
    float produce_bytes_per_second = 0;
    float fetch_bytes_per_second = 0;
    float requests_per_second = 0;
    int32_t connections = 0;
  };

  explicit Traffic(const Metrics& metrics);

  /// Oldest first.
  std::vector<Sample> history_of(const std::string& space) const;
  Sample latest_of(const std::string& space) const;

 private:
  void run(const std::stop_token& stop);
  void add_samples(const std::map<std::string, Usage>& before, const std::map<std::string, Usage>& now,
                   float seconds);

  const Metrics& metrics_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<int64_t> times_;
  std::map<std::string, std::deque<Sample>> busy_samples_;  // an idle namespace takes no memory
  std::jthread thread_;
};

}  // namespace tenantry
