// The state's record of the policy files that were last put in force, which a starting replica checks its
// own against. It holds names and rights, and no token.
#pragma once

#include <optional>
#include <string>

#include "control/state/draft.h"

namespace tenantry {

/// The same for files that mean the same, wherever they lie.
std::string outline_of(const Policy& policy);
/// The reverse. `like` lends the clusters. Throws std::runtime_error.
PolicySpec read_outline(const std::string& outline, const SharedSpec& like);

/// Empty if there is none.
std::string recorded_outline(const State& state);
/// Changes whenever the outline does.
std::string outline_version(const State& state);
void record_outline(Draft& draft, const std::string& outline);

}  // namespace tenantry
