// Which of a failover listener's clusters takes its writes. No I/O.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/time.h"
#include "config/model/config.h"

namespace tenantry {

/// Each replica chooses for itself. Clusters go by their index in the listener's list. Thread-safe.
class Failover {
 public:
  struct Health {
    bool is_up = false;
    Clock::duration lasted{};  // so far, as this replica has seen it
  };
  struct Status {
    size_t active;
    bool is_pinned;
    uint64_t switches;
    std::vector<Health> clusters;
  };

  /// A cluster that was heard this recently is up, and its requests in flight are worth waiting for.
  static constexpr std::chrono::seconds longest_lapse{2};

  explicit Failover(size_t clusters) : clusters_(clusters) {}

  size_t active() const { return active_.load(std::memory_order_relaxed); }
  Status status(Clock::time_point now) const;
  /// Call several times a second, with the time at which each cluster was last heard.
  void update(std::span<const Clock::time_point> heard_at, FailoverTimes times, Clock::time_point now);
  /// An operator's choice, which holds even if that cluster is down.
  void pin(std::optional<size_t> cluster);

 private:
  struct Period {
    bool is_up = false;
    Clock::time_point since;
  };

  void apply();

  mutable std::mutex mutex_;
  std::vector<Period> clusters_;
  Clock::time_point updated_at_ = Clock::time_point::min();
  Clock::time_point awake_since_;
  size_t preferred_ = 0;
  std::optional<size_t> pinned_;
  uint64_t switches_ = 0;
  std::atomic<size_t> active_ = 0;
};

}  // namespace tenantry
