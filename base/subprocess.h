// Runs a program that lies beside this one.
#pragma once

#include <string>
#include <string_view>

namespace tenantry {

/// Waits for its end, however that comes, and gives the first `most` bytes that it wrote. The program must
/// bound its own time. It inherits no variable and no descriptor. Throws std::runtime_error if it cannot
/// start.
std::string run_sibling(std::string_view name, std::string_view input, size_t most);

}  // namespace tenantry
