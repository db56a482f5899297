// The running proxy: listeners, workers, signals and reloads.
#pragma once

#include <filesystem>

#include "config/load.h"
#include "proxy/steward.h"

namespace tenantry {

/// Serves `loaded`, which was read from `file`, until SIGTERM or SIGINT.
/// Throws std::runtime_error if it cannot start.
void serve(const std::filesystem::path& file, LoadResult loaded, const MakeSteward& make_steward);

}  // namespace tenantry
