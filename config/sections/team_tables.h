// [team."T/NS"]: what a home's admins had made, as an export writes it.
#pragma once

#include <memory>
#include <string>

#include "config/document/includes.h"
#include "tenancy/policy.h"

namespace tenantry {

/// Null if there is no such table.
std::shared_ptr<const Teams> read_teams(const Documents& documents);
std::string export_teams(const Policy& policy);

}  // namespace tenantry
