// The two clocks. Deadlines and rates use the steady one, which no step of the wall clock moves.
#pragma once

#include <chrono>

namespace tenantry {

using Clock = std::chrono::steady_clock;
using WallTime = std::chrono::system_clock::time_point;

}  // namespace tenantry
