// Policy files as they are sent for a plan: with no secret, and with nothing left to open.
#pragma once

#include <vector>

#include "config/document/includes.h"

namespace tenantry {

/// For documents that have no fault, since a secret under a mistyped key would not be known for one.
std::vector<SentFile> withhold_secrets(const Documents& documents);

}  // namespace tenantry
