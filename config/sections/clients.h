// Readers that the files and live changes share.
#pragma once

#include <optional>

#include "config/sections/namespaces.h"

namespace tenantry {

/// Part of a login. Empty if it is faulty.
std::string read_part(const Setting& field, std::string_view fallback);

/// All but the grants, which may name a home that a later client brings.
Client read_client(const Setting& table, const PolicySpec& spec, Namespaces& spaces);
/// The entry's key is the target, and its value the actions.
std::optional<Grant> read_grant(const Setting& entry, Namespaces& spaces);
void read_listing(const Setting& table, PolicySpec& spec, Namespaces& spaces);

}  // namespace tenantry
