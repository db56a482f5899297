// Reads a policy file and all that it includes.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"

namespace tenantry {

/// Who a policy lets in. Its revocations apply even if the rest of it cannot.
struct Access {
  std::shared_ptr<const Policy> policy;
  std::set<std::string> clients_with_unread_tokens;  // by full login
  std::optional<std::vector<Operator>> operators;    // absent if they have faults
  std::shared_ptr<const Config> settings;            // whose other tables apply too; null for none
};

struct LoadResult {
  std::shared_ptr<const Config> config;  // null when there are faults
  std::vector<std::string> faults;       // each as FILE:LINE:COLUMN: message
  std::vector<std::string> warnings;     // in the same form
  /// Every file that was read or tried, and every include pattern, for `fingerprint`.
  std::vector<std::filesystem::path> sources;
  /// With faults, if they all lie in tokens or in tables that name other files, such as certificates.
  std::optional<Access> access{};
};

LoadResult load_config(const std::filesystem::path& file);
/// The same for a policy that is in no file. `name` stands for it in messages.
LoadResult load_config_text(std::string_view text, const std::filesystem::path& name);

/// Changes when any source is written, replaced, relinked, added or removed. It reads no file's contents.
std::string fingerprint(const std::vector<std::filesystem::path>& sources);

}  // namespace tenantry
