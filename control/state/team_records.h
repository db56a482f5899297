// A team in the state topic: one record for each ACL, password and quota.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "control/state/state_record.h"
#include "tenancy/access/team.h"

namespace tenantry {

inline constexpr std::string_view team_record_kind = "team";

/// `name` is the record's key after its kind. Throws UnreadableRecord, having changed nothing.
void apply_team_record(TeamsByHome& teams, std::string_view name, const std::optional<std::string>& object);

/// The records that take a home's team from one version to the other.
std::vector<StateRecord> team_records(const std::string& home, const Team& was, const Team& is);

}  // namespace tenantry
