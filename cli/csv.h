// Rows for a spreadsheet.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace tenantry {

/// A line of `keys`, and one for each item. Null is an empty cell. Text that a spreadsheet would take for a
/// formula, a number or a date gets an apostrophe in front.
void print_csv(const Json& items, const std::vector<std::string>& keys);

}  // namespace tenantry
