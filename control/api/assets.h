// The console's files and the API's description, built into the binary.
#pragma once

#include <span>
#include <string_view>

namespace tenantry {

struct Asset {
  std::string_view name;
  std::string_view content;
};

std::span<const Asset> all_assets();

}  // namespace tenantry
