#include "proxy/connection/deadlines.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// A client that waits for the broker is not idle: a rebalance can take many minutes.
constexpr std::chrono::seconds broker_patience = 1h;
/// A thread that runs out of memory may be unable to say so.
constexpr std::chrono::seconds longest_job = 2min;

}  // namespace

void Deadlines::note_room(Peer from, bool is_lacking, Clock::time_point now) {
  Clock::time_point& since = waits_of(from).no_room_since;
  since = is_lacking ? std::min(since, now) : never;
}

bool Deadlines::Stall::check(bool waiting, uint64_t bytes, uint64_t enough, Clock::time_point now,
                             Clock::duration limit) {
  if (!waiting || since == never || bytes - bytes_then >= enough) {
    since = waiting ? now : never;
    bytes_then = bytes;
  }
  return since <= now - limit;
}

std::optional<Timeout> Deadlines::check(const Activity& activity, const Limits& limits,
                                        Clock::time_point now) {
  const auto stall_seconds = limits.stall_time.count();
  if (activity.client_hung_up && quiet_for(now) >= limits.stall_time)
    return Timeout{"the client closed it", true};
  const Clock::duration patience = activity.awaits_reply ? broker_patience : 0s;
  if (now - std::max(active_at_, activity.throttled_until) >= limits.idle_time + patience)
    return Timeout{fmt::format("it was idle for {} s (idle_seconds)", limits.idle_time.count())};

  for (const Waits& waits : waits_) {
    if (waits.paused_since <= now - longest_job)
      return Timeout{fmt::format("its look-up or job had no answer in {} s", longest_job.count())};
    if (waits.no_room_since <= now - limits.stall_time)
      return Timeout{
          fmt::format("its frame found no room in {} s (buffered_bytes, stall_seconds)", stall_seconds)};
  }

  // A frame that takes room from others must arrive at a real pace; any other, at any pace.
  const uint64_t enough = activity.request_holds_room ? uint64_t{64} << 10U : 1;
  if (sending_.check(activity.client_owes_bytes, activity.bytes_received, enough, now, limits.stall_time))
    return Timeout{
        fmt::format("it stalled for {} s in the middle of a frame (stall_seconds)", stall_seconds)};
  if (reading_.check(activity.client_has_unread, activity.bytes_sent, 1, now, limits.stall_time))
    return Timeout{fmt::format("it read nothing for {} s (stall_seconds)", stall_seconds)};
  return std::nullopt;
}

}  // namespace tenantry
