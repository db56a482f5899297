// Live administration: the state, the topic registry, the relays and the admin port.
#pragma once

#include "proxy/services/control_plane.h"

namespace tenantry {

/// Throws std::runtime_error if it cannot start.
std::unique_ptr<ControlPlane> make_control(DataPlane& data_plane, const std::shared_ptr<const Config>& files);

}  // namespace tenantry
