// Reads a policy file and all that it includes.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"

namespace tenantry {

struct LoadResult {
  std::shared_ptr<const Config> config;  // null when there are faults
  std::vector<std::string> faults;       // each as FILE:LINE:COLUMN: message
  std::vector<std::string> warnings;     // in the same form
  /// Every file that was read or tried, and every include pattern, for `fingerprint`.
  std::vector<std::filesystem::path> sources;
};

LoadResult load_config(const std::filesystem::path& file);
/// The same for a policy that is in no file. `name` stands for it in messages.
LoadResult load_config_text(std::string_view text, const std::filesystem::path& name);

/// Changes when any source is written, replaced, relinked, added or removed. It reads no file's contents.
std::string fingerprint(const std::vector<std::filesystem::path>& sources);

}  // namespace tenantry
