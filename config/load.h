// Reads a policy file and all that it includes.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/load_result.h"

namespace tenantry {

LoadResult load_config(const std::filesystem::path& file);
/// The same for a policy that is in no file. `name` stands for it in messages.
LoadResult load_config_text(std::string_view text, const std::filesystem::path& name);

}  // namespace tenantry
