// The ordinary log of a running proxy. One thread writes standard error, so no other waits for its reader.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace tenantry {

/// Puts spdlog's default logger behind a bounded queue, in which new lines push out the oldest. Set the level
/// and the format afterwards.
void start_log_queue();

/// Lines that were pushed out of the queue, or that standard error refused.
uint64_t dropped_log_lines();

/// Writes past the queue, whatever the level, so it may block. Gives an errno, or zero.
int write_log_line(std::string_view message);

/// Waits until the queue is empty, for at most `limit`.
void flush_log(std::chrono::milliseconds limit);

}  // namespace tenantry
