// A JSON object as the tree that the policy's readers take.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/document/document.h"

namespace tenantry {

/// The root gets `key`, and no node a file. A member that is null is left out.
std::optional<Node> parse_json_object(std::string_view text, std::string key, Report& report);

}  // namespace tenantry
