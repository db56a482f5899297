// What a session needs next from the connection that drives it.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "base/time.h"
#include "protocol/output.h"
#include "protocol/schema.h"
#include "tenancy/rules/lookup.h"

namespace tenantry {

enum class Peer : uint8_t { client, broker };

struct Outputs {
  Output& to_client;
  Output& to_broker;
};

namespace step {

/// A frame is finished: call again.
struct Again {};
/// Call again with what was left and more. `total`, if known, is how many bytes that must be.
struct NeedBytes {
  size_t total = 0;
};
/// Call again once other connections have had a turn.
struct Yield {};
/// Call again once the memory budget may have room.
struct NeedRoom {};
/// Call again when a reply has come or the broker is ready; or at `until`, and no sooner.
struct Blocked {
  std::optional<Clock::time_point> until;
};
/// Run this off the I/O threads, then call again.
struct Work {
  enum class Kind : uint8_t { login, jwt, mapping };

  std::function<void()> run;
  Kind kind;
};
/// Send what has been written, then close.
struct Close {
  std::string reason;
  /// The request that led to it gets no reply, since clients take any error in a login for a final one.
  bool unanswered = false;
  std::string told{};  // why a login is refused, for a client that has proved who it is
};

/// With no dialect, the fault is in the header that would have given it.
inline Close malformed(Peer from, std::optional<Dialect> dialect, std::string_view fault) {
  const std::string what =
      dialect ? fmt::format("{} v{}", dialect->api->name, dialect->version) : "request header";
  return {fmt::format("{} {} is malformed: {}", from == Peer::client ? "its" : "the broker's reply to", what,
                      fault)};
}

}  // namespace step

using Step = std::variant<step::Again, step::NeedBytes, step::Yield, step::NeedRoom, step::Blocked, Lookup,
                          step::Work, step::Close>;

}  // namespace tenantry
