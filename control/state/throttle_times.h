// When each throttle that has an end is over on this replica. No I/O.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "control/state/state.h"

namespace tenantry {

/// A throttle that arrives while the replica runs is timed by the steady clock, so wall clocks need not
/// agree. Only one that it finds at its start is timed by the wall clock, and for no more than its whole
/// length.
class ThrottleTimes {
 public:
  /// Takes each state as the log gives it.
  void follow(const State& state, Clock::time_point now, WallTime wall_time);

  // These give the keys of records.
  std::vector<std::string> ended(Clock::time_point now) const;
  /// Those that this replica has known for their whole length. So a wrong clock ends none for the others.
  std::vector<std::string> surely_ended(Clock::time_point now) const;

 private:
  struct Timing {
    Clock::time_point ends;
    Clock::time_point surely_ends;
  };

  std::vector<std::string> past(Clock::time_point Timing::*end, Clock::time_point now) const;

  PersistentMap<std::string, Restriction> known_;
  std::map<std::string, Timing> timings_;
  bool has_started_ = false;
};

}  // namespace tenantry
