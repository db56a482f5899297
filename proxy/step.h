// What a conversation needs next from the connection that drives it.
#pragma once

#include <functional>
#include <string>
#include <variant>

#include "tenancy/rules/surroundings.h"

namespace tenantry::step {

/// A frame is finished: call again.
struct Again {};
/// Call again with what was left and more. `total`, if known, is how many bytes that must be.
struct NeedBytes {
  size_t total = 0;
};
/// Call again once the memory budget may have room.
struct NeedRoom {};
/// Call again when something has changed: a reply has come, the broker is ready, or a throttle has ended.
struct Blocked {};
/// Run this off the I/O threads, then call again.
struct Work {
  std::function<void()> run;
};
/// Send what has been written, then close.
struct Close {
  std::string reason;
};

}  // namespace tenantry::step

namespace tenantry {

using Step =
    std::variant<step::Again, step::NeedBytes, step::NeedRoom, step::Blocked, Ask, step::Work, step::Close>;

}  // namespace tenantry
