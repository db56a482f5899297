// Room in the memory budget for a frame that must be held whole.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "proxy/session/session_host.h"

namespace tenantry {

/// A frame up to this size needs no room, and is mapped on the worker.
inline constexpr size_t small_frame = size_t{64} << 10U;

/// Nothing while there is no room. Throws std::length_error if there never will be. Requests that wait to be
/// decoded get half of their home's share, which leaves room for the replies that will free it.
inline std::optional<Reservation> reserve_frame(SessionHost& host, size_t size, bool is_decoded_request) {
  Budget budget = frame_budget(host.limits());
  const auto bytes = static_cast<int64_t>(size);
  if (bytes > budget.per_home) {
    throw std::length_error(
        fmt::format("a frame of {} bytes must be held, and a namespace may hold {} (half of buffered_bytes)",
                    size, budget.per_home));
  }
  if (is_decoded_request) budget.per_home = std::max(budget.per_home / 2, bytes);
  Reservation room = host.account().reserve(&HomeAccount::frames);
  if (!room.try_resize(size, budget)) return std::nullopt;
  return room;
}

}  // namespace tenantry
