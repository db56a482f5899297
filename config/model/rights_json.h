// Rights as a policy, the state and the admin API write them.
#pragma once

#include "base/json.h"
#include "tenancy/rights.h"

namespace tenantry {

inline Json json_of(Rights rights) {
  Json actions = Json::array();
  for (const Action action : all_actions) {
    if (rights.has(action)) actions.push_back(std::string(name_of(action)));
  }
  return actions;
}

}  // namespace tenantry
