// Reads and writes quotas, and bounds on topic settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "config/sections/namespaces.h"

namespace tenantry {

/// This and `read_bounds` change only the members that the table gives.
void read_quota(const Setting& table, Scope scope, Quota& quota, bool lacks_usage);
Json write_quota(const Quota& quota);

void read_bounds(const Setting& table, SettingBounds& bounds, Namespaces& spaces);
Json write_bounds(const SettingBounds& bounds);

/// Kafka takes every setting as text.
std::string read_setting_value(const Setting& field);
std::vector<std::string> read_setting_values(const Setting& list);
/// A number, if the text is one.
Json write_setting_value(const std::optional<std::string>& value);

}  // namespace tenantry
