// The bounds that a namespace puts on its topics' settings.
#pragma once

#include <optional>
#include <string_view>

#include "tenancy/caller.h"

namespace tenantry {

std::optional<Refusal> check_setting(const Namespace& space, std::string_view name, std::string_view value);

}  // namespace tenantry
