// What each command does, apart from how its arguments are parsed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "config/load.h"

namespace tenantry {

enum class Exit : uint8_t { done = 0, failed = 1, bad_input = 2 };

/// Sends the log to standard error; by default it would mix with results on standard output.
void start_log(const std::string& level);
/// Loads the policy and prints its faults, if it has any.
LoadResult load_or_complain(const std::filesystem::path& file);

Exit run_serve(const std::filesystem::path& file, const std::string& log_level);
Exit run_check(const std::filesystem::path& file, bool survey);
Exit run_explain(const std::filesystem::path& file, const std::string& login, const std::string& name,
                 bool as_json);
Exit run_token_new(const std::string& login);

}  // namespace tenantry
