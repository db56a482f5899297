// The two clocks. Deadlines and rates use the steady one, which no step of the wall clock moves.
#pragma once

#include <chrono>
#include <string>

namespace tenantry {

using Clock = std::chrono::steady_clock;
using WallTime = std::chrono::system_clock::time_point;

/// In UTC and whole seconds.
std::string to_rfc3339(std::chrono::sys_seconds time);
inline std::string to_rfc3339(WallTime time) {
  return to_rfc3339(std::chrono::floor<std::chrono::seconds>(time));
}

}  // namespace tenantry
