// Writes a policy out as one file.
#pragma once

#include <string>

#include "base/json.h"
#include "config/model/config.h"

namespace tenantry {

/// TOML that means the same as `config`, whose policy may have live changes in it.
std::string export_policy(const Config& config);
/// The tables that no live change can alter, less the operators, by key and then by name or number.
Json deployment_tables_of(const Config& config);

}  // namespace tenantry
