// Reads and writes one home's team in a draft of the state.
#pragma once

#include <string>
#include <vector>

#include "control/state/draft.h"

namespace tenantry {

/// As it was in force before the draft, whether the state or a policy file has it.
Team team_before(const Draft& draft, const std::string& home);
/// Writes nothing if that is `team`.
void put_team(Draft& draft, const std::string& home, Team team);
/// One line for each thing that differs, with no secret.
std::vector<std::string> describe_changes(const Team& was, const Team& is);

}  // namespace tenantry
