// What the admin port's handlers work with.
#pragma once

#include "control/registrar.h"
#include "control/store.h"
#include "control/traffic.h"
#include "proxy/steward.h"

namespace tenantry {

struct Parts {
  Gateway& gateway;
  Admins& admins;
  Store& store;
  Registrar& registrar;
  const Traffic& traffic;
};

}  // namespace tenantry
