// Paces new connections to brokers that limit them. Homes take turns, so one's burst delays no other's
// clients. No I/O.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/time.h"

namespace tenantry {

/// Thread-safe.
class ConnectionQueue {
 public:
  /// It is set when its holder may connect. Dropping it gives up the place.
  using Turn = std::shared_ptr<std::atomic<bool>>;

  explicit ConnectionQueue(int64_t per_second) : most_per_second_(static_cast<double>(per_second)) {}

  Turn join(int32_t broker, const std::string& home, Clock::time_point now);
  /// Whoever waits calls this four times a second.
  void advance(int32_t broker, Clock::time_point now);
  /// The broker has turned a connection away, so others share its limit, or that is lower. The pace halves,
  /// and then recovers by one connection each second.
  void back_off(int32_t broker, Clock::time_point now);

 private:
  struct Line {
    double per_second;
    double saved = 0;
    Clock::time_point counted_at{};
    Clock::time_point paused_until{};
    std::map<std::string, std::deque<std::weak_ptr<std::atomic<bool>>>> by_home{};
    std::string last_home{};
  };

  Line& line_of(int32_t broker);
  void give_turns(Line& line, Clock::time_point now) const;

  double most_per_second_;
  std::mutex mutex_;
  std::map<int32_t, Line> lines_;
};

}  // namespace tenantry
