// The replicas that this one hears from, itself included. No I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "control/usage/replica_demand.h"

namespace tenantry {

/// Silence alone does not tell a dead replica from a broken link. So another is given up only for as long as
/// this one's own reports keep coming back from the topic, and no two clocks are ever compared.
class Fleet {
 public:
  static constexpr size_t most_replicas = 256;

  void add_own(DemandReport report) { own_.add(std::move(report)); }
  /// Throws std::runtime_error for one replica too many.
  void add(const std::string& replica, DemandReport report, Clock::time_point now);
  void remove(const std::string& replica) { others_.erase(replica); }
  /// One of its own reports has come back.
  void note_echo(Clock::time_point now);
  void forget_others();

  bool is_cut_off(Clock::time_point now) const;
  /// Neither cut off, nor yet to see a first echo.
  bool is_in_touch(Clock::time_point now) const { return has_echo_ && !is_cut_off(now); }
  /// This one comes first. While it is cut off, the others are as they last were.
  std::vector<const ReplicaDemand*> replicas() const;

 private:
  struct Other {
    ReplicaDemand demand;
    Clock::duration silent_for{};
  };

  ReplicaDemand own_;
  std::map<std::string, Other> others_;
  std::optional<Clock::time_point> heard_at_;  // the last echo, or until then the first report of another
  bool has_echo_ = false;
};

}  // namespace tenantry
