// Decides when a connection has taken too long over something. No I/O.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/time.h"
#include "config/model/config.h"
#include "proxy/session/step.h"

namespace tenantry {

/// A connection as a periodic check finds it.
struct Activity {
  bool client_hung_up = false;
  bool awaits_reply = false;
  Clock::time_point throttled_until{};
  bool client_owes_bytes = false;   // of a request that it has begun
  bool request_holds_room = false;  // in the memory budget
  bool client_has_unread = false;
  uint64_t bytes_received = 0;
  uint64_t bytes_sent = 0;
};

struct Timeout {
  std::string reason;
  bool routine = false;
};

class Deadlines {
 public:
  explicit Deadlines(Clock::time_point now) : active_at_(now) {}

  void note_activity(Clock::time_point now) { active_at_ = now; }
  Clock::duration quiet_for(Clock::time_point now) const { return now - active_at_; }
  /// For a look-up, a job or a timer.
  void note_pause(Peer from, Clock::time_point now) { waits_of(from).paused_since = now; }
  void note_resumption(Peer from) { waits_of(from).paused_since = never; }
  /// Only the first of several tries starts the clock.
  void note_room(Peer from, bool is_lacking, Clock::time_point now);

  std::optional<Timeout> check(const Activity& activity, const Limits& limits, Clock::time_point now);

 private:
  static constexpr Clock::time_point never = Clock::time_point::max();

  struct Waits {
    Clock::time_point paused_since = never;
    Clock::time_point no_room_since = never;
  };
  /// Notices a peer that moves too few bytes while something waits for them.
  struct Stall {
    bool check(bool waiting, uint64_t bytes, uint64_t enough, Clock::time_point now, Clock::duration limit);

    Clock::time_point since = never;
    uint64_t bytes_then = 0;
  };

  Waits& waits_of(Peer from) { return from == Peer::client ? waits_.front() : waits_.back(); }

  Clock::time_point active_at_;
  std::array<Waits, 2> waits_{};
  Stall sending_;
  Stall reading_;
};

}  // namespace tenantry
