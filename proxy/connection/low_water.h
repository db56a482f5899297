// When a socket should wake its thread. A wake-up costs more than the system call that prevents it. No I/O.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "proxy/session/in_flight_requests.h"

namespace tenantry::low_water {

/// Below this, two more system calls cost more than two copies.
inline constexpr size_t worth_splicing = size_t{32} << 10U;
inline constexpr int frames_per_read = 32;
inline constexpr std::chrono::milliseconds longest_reply_delay{5};

/// Requests are taken again only once a whole read has room, and not one for each reply.
constexpr bool window_is_full(size_t in_flight) {
  return in_flight > InFlightRequests::max_count - frames_per_read;
}

/// A broker takes one request of a connection at a time. While it has enough waiting to outlast the next
/// read, later ones lose nothing by gathering in the client's socket, and then cross in one read and one
/// write. That holds only for a broker that is near: over a longer round trip it would run dry.
constexpr bool broker_has_enough(size_t in_flight, size_t last_read) {
  constexpr size_t bytes_per_request_time = size_t{16} << 10U;  // relayed while a broker serves one request
  return in_flight >= 2 + last_read / bytes_per_request_time;
}

/// A write that queued behind dozens loses little if its reply waits for the next few. Behind a distant
/// broker they may not be queueing.
constexpr bool replies_may_gather(size_t in_flight, size_t writes) {
  constexpr size_t many_writes = 32;
  return writes >= many_writes && writes == in_flight;
}

/// For requests that gather. Past a few large ones, each packet would wake the thread again.
constexpr size_t for_gathered_requests(bool are_large) {
  return are_large ? size_t{4} << 20U : size_t{256} << 10U;
}

/// For a socket that owes `frame_left` bytes of a frame.
constexpr size_t for_frame(size_t frame_left, bool is_copied_reply, bool gathers_replies) {
  // More would save few wake-ups, and delay a large frame by the time that this takes to arrive.
  constexpr size_t most_per_wake_up = size_t{512} << 10U;
  // Copying takes time, so it is done while the broker sends the rest. Twice this slows a distant consumer by
  // up to a tenth.
  constexpr size_t most_copied_per_wake_up = size_t{32} << 10U;
  // A reply must not wake the thread for each partition.
  constexpr size_t several_partitions = size_t{16} << 10U;
  // Some eight replies to writes, and never more than 32 of them come to.
  constexpr size_t replies_worth_waking = 512;
  if (is_copied_reply && frame_left >= several_partitions)
    return std::min(frame_left, most_copied_per_wake_up);
  if (frame_left >= 2 * worth_splicing) return std::min(frame_left, most_per_wake_up);
  return gathers_replies ? replies_worth_waking : 1;
}

}  // namespace tenantry::low_water
