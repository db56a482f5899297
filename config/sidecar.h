// A sidecar's whole policy, from environment variables.
#pragma once

#include <optional>
#include <string>

#include "config/load.h"

namespace tenantry {

/// Nothing for a variable that is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// One client with no login, in front of a Tenantry gateway if it has a token for one, and else of Kafka.
/// Each fault and warning starts with the variable that it concerns.
LoadResult load_sidecar();

}  // namespace tenantry
