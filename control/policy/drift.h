// What is in force only because the state says so. No I/O.
#pragma once

#include <string>
#include <vector>

#include "control/state/effective_config.h"

namespace tenantry {

struct Drift {
  std::string kind;
  std::string name;
  std::string tenant;  // empty for what concerns them all
  std::string detail;  // never a secret
};

/// Leaves out live objects that the files have come to hold too.
std::vector<Drift> find_drift(const EffectiveConfig& effective);

}  // namespace tenantry
