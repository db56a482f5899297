// What teams' admins have set that bears on one connection. It points into its principal's policy.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "tenancy/teams.h"

namespace tenantry {

struct TeamAccess {
  /// Null for none.
  const AclView* share_of(std::string_view space_id) const;

  AclView at_home;
  std::vector<std::pair<std::string_view, AclView>>
      shares;   // those in force, in the order of their homes' ids
  Quota quota;  // the client's effective one
};

}  // namespace tenantry
