// Writes a policy out as one file.
#pragma once

#include <string>

#include "config/model/config.h"

namespace tenantry {

/// TOML that means the same as `config`, whose policy may have live changes in it.
std::string export_policy(const Config& config);

}  // namespace tenantry
