// How one policy's namespaces differ from an earlier one's. It is worked out once, however many connections
// follow it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tenancy/policy.h"

namespace tenantry {

struct PolicyDiff {
  PolicyDiff(const Policy& before, const Policy& after);

  /// The active namespaces of `before` that have gone, become inactive, moved their names or taken a right
  /// from everyone: those that were open, and all of them by tenant.
  std::vector<const Namespace*> narrowed_open;
  TextMap<std::vector<const Namespace*>> narrowed;

  /// The ids and the tenants of the namespaces whose topics may be other ones now, or named or listed
  /// otherwise.
  std::set<std::string, std::less<>> touched;
  bool touches_open = false;
};

}  // namespace tenantry
