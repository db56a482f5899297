// What this process may use of the machine.
#pragma once

namespace tenantry {

/// The cores that the process may run on, or its container's CPU limit if that is lower.
unsigned available_cores();

/// Raises the limit on open files as far as is allowed: each client takes two.
void raise_file_limit();

}  // namespace tenantry
