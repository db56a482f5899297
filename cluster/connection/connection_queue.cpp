#include "cluster/connection/connection_queue.h"

#include <algorithm>

namespace tenantry {

ConnectionQueue::Turn ConnectionQueue::join(int32_t broker, const std::string& home, Clock::time_point now) {
  Turn turn = std::make_shared<std::atomic<bool>>(false);
  const std::lock_guard lock(mutex_);
  Line& line = line_of(broker);
  auto& waiting = line.by_home[home];
  // Clients that give up and come again must not make it grow for ever.
  while (!waiting.empty() && waiting.front().expired()) waiting.pop_front();
  waiting.push_back(turn);
  give_turns(line, now);
  return turn;
}

void ConnectionQueue::advance(int32_t broker, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  give_turns(line_of(broker), now);
}

void ConnectionQueue::back_off(int32_t broker, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  Line& line = line_of(broker);
  if (now < line.paused_until) return;
  line.per_second = std::max(line.per_second / 2, 1.0);
  line.saved = 0;
  line.counted_at = line.paused_until = now + std::chrono::seconds(1);
}

ConnectionQueue::Line& ConnectionQueue::line_of(int32_t broker) {
  return lines_.try_emplace(broker, Line{most_per_second_}).first->second;
}

void ConnectionQueue::give_turns(Line& line, Clock::time_point now) const {
  if (now > line.counted_at) {
    const double seconds = std::chrono::duration<double>(now - line.counted_at).count();
    line.per_second = std::min(line.per_second + seconds, most_per_second_);
    line.saved = std::min(line.saved + seconds * line.per_second, line.per_second / 4 + 1);
    line.counted_at = now;
  }
  while (line.saved >= 1 && !line.by_home.empty()) {
    auto next = line.by_home.upper_bound(line.last_home);
    if (next == line.by_home.end()) next = line.by_home.begin();
    auto& [home, waiting] = *next;
    if (const Turn turn = waiting.empty() ? nullptr : waiting.front().lock()) {
      line.last_home = home;
      line.saved -= 1;
      *turn = true;
    }
    if (!waiting.empty()) waiting.pop_front();
    if (waiting.empty()) line.by_home.erase(next);
  }
}

}  // namespace tenantry
