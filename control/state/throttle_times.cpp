#include "control/state/throttle_times.h"

#include <algorithm>
#include <chrono>

namespace tenantry {

void ThrottleTimes::follow(const State& state, Clock::time_point now, WallTime wall_time) {
  using std::chrono::milliseconds;
  const int64_t wall_ms = std::chrono::duration_cast<milliseconds>(wall_time.time_since_epoch()).count();
  state.overlay->restrictions.for_each_change_since(
      known_, [&](const std::string& record, const Restriction* /*was*/, const Restriction* is) {
        timings_.erase(record);
        if (is == nullptr || !is->until) return;
        const int64_t length = *is->until - is->since;
        const int64_t left = has_started_ ? length : std::clamp<int64_t>(*is->until - wall_ms, 0, length);
        timings_[record] = {now + milliseconds(left), now + milliseconds(length)};
      });
  known_ = state.overlay->restrictions;
  has_started_ = true;
}

std::vector<std::string> ThrottleTimes::past(Clock::time_point Timing::*end, Clock::time_point now) const {
  std::vector<std::string> records;
  for (const auto& [record, timing] : timings_) {
    if (timing.*end <= now) records.push_back(record);
  }
  return records;
}

std::vector<std::string> ThrottleTimes::ended(Clock::time_point now) const {
  return past(&Timing::ends, now);
}

std::vector<std::string> ThrottleTimes::surely_ended(Clock::time_point now) const {
  return past(&Timing::surely_ends, now);
}

}  // namespace tenantry
