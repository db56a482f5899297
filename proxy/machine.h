// What this process may use of the machine.
#pragma once

namespace tenantry {

/// The cores that the process may run on, or its container's CPU limit if that is lower.
unsigned available_cores();

/// Lowers the calling thread's priority, so that a busy core goes to the I/O threads first.
void yield_to_workers();

/// Raises the limit on open files as far as is allowed: each client takes two.
void raise_file_limit();

}  // namespace tenantry
