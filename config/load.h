// Reads a policy file and all that it includes.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/document/includes.h"
#include "config/model/load_result.h"

namespace tenantry {

LoadResult load_config(const std::filesystem::path& file);
/// The same for a policy that is in no file. `name` stands for it in messages.
LoadResult load_config_text(std::string_view text, const std::filesystem::path& name);

/// Checks the files with no secret at hand, so the result has no `config`. If they have no fault, `sendable`
/// gets them as `load_sent_config` takes them.
LoadResult load_without_secrets(const std::filesystem::path& file, std::vector<SentFile>& sendable);
/// Changes what has been read, before the policy is indexed.
using Amend = std::function<void(Config&, PolicySpec&)>;
/// Opens no file and reads no variable, whatever the files say. Every secret that it reads is a stand-in.
LoadResult load_sent_config(const std::vector<SentFile>& files, const Amend& amend);

}  // namespace tenantry
