// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <optional>

namespace tenantry {

/// The cores that the process may run on, or its container's CPU limit if that is lower.
unsigned available_cores();

/// Lowers the calling thread's priority, so that a busy core goes to the I/O threads first.
void yield_to_workers();

/// Raises the limit on open files as far as is allowed: each client takes two.
void raise_file_limit();

/// The limit on open files as it is now.
uint64_t file_limit();

/// Whether the descriptor is among the last few, which new clients may not have: they are for the broker
/// connections of those that are served already, and for reloads and changes.
bool is_in_reserve(int fd);

/// Whether a new client would be turned away for want of a descriptor.
bool lacks_descriptors();

/// Gives large buffers back to the system when they are freed. Left alone, glibc comes to keep megabytes for
/// each thread that has used one.
void return_large_buffers();

/// Gives the heap's free pages back to the system. Each thread's arena would otherwise stay as large as it
/// has ever been.
void return_free_pages();

struct ProcessUse {
  int64_t started_at = 0;  // in Unix time
  double cpu_seconds = 0;
  uint64_t max_files = 0;
  // These two are absent if /proc cannot be read.
  std::optional<uint64_t> resident_bytes;
  std::optional<uint64_t> open_files;
};

ProcessUse process_use();

}  // namespace tenantry
