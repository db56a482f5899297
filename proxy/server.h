// The running proxy: listeners, workers, signals and reloads.
#pragma once

#include <functional>

#include "config/load.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

/// Serves `loaded`, which `load` gave and gives anew for each reload, until SIGTERM or SIGINT.
/// `watch_signals` must have been called. Throws std::runtime_error if it cannot start.
void serve(const std::function<LoadResult()>& load, LoadResult loaded,
           const MakeControlPlane& make_control_plane);

}  // namespace tenantry
