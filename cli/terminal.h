// Text and tables for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

/// One line that cannot command a terminal: control characters, those that reorder text, and bytes that are
/// not UTF-8 are written as `\xNN`.
std::string for_terminal(std::string_view text);

using Row = std::vector<std::string>;

/// Prints aligned columns, each cell through `for_terminal`.
void print_table(const std::vector<Row>& rows, std::string_view indent = {});

}  // namespace tenantry
