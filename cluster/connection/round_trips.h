// How quickly each broker answered the watch. It tells a broker that is far away from one that has gone
// silent.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "config/model/config.h"

namespace tenantry {

/// Thread-safe.
class RoundTrips {
 public:
  /// For an address that was never measured, the slowest of the others. Nothing until one has been.
  std::optional<Clock::duration> of(const HostPort& address) const;
  /// Moves to the end those that failed their last check.
  void sort_by_health(std::vector<HostPort>& addresses) const;

  void note_answer(const HostPort& address, Clock::duration round_trip);
  void note_failure(const HostPort& address);
  void keep_only(const std::vector<HostPort>& addresses);

 private:
  struct Entry {
    std::optional<Clock::duration> round_trip;
    bool is_failing = false;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tenantry
