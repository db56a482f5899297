// What reading a policy gives.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/model/config.h"

namespace tenantry {

/// Who a policy lets in. Its revocations apply even if the rest of it cannot.
struct Access {
  std::shared_ptr<const Policy> policy;
  std::set<std::string> clients_with_unread_tokens;  // by full login
  std::optional<std::vector<Operator>> operators;    // absent if they have faults
  std::optional<std::vector<OAuthConfig>> oauth;     // the same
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

}  // namespace tenantry
