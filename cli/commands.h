// What the commands share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "config/load.h"

namespace tenantry {

enum class Exit : uint8_t { done = 0, failed = 1, bad_input = 2 };

/// Sends the log to standard error; by default it would mix with results on standard output.
void start_log(const std::string& level);
/// The policy in the file, or for an empty path a sidecar's from the environment.
LoadResult load_policy(const std::filesystem::path& file);
/// Loads the policy and prints its faults, if it has any.
LoadResult load_or_print_faults(const std::filesystem::path& file);

Exit run_doctor(const std::filesystem::path& file);

}  // namespace tenantry
