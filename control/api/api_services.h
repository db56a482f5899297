// What the admin port's handlers work with.
#pragma once

#include "control/topics/topic_registrar.h"
#include "control/state/state_store.h"
#include "control/inspect/traffic.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

struct Parts {
  Gateway& gateway;
  Admins& admins;
  Store& store;
  Registrar& registrar;
  const Traffic& traffic;
};

}  // namespace tenantry
