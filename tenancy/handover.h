// Which existing names a change of policy would give away.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tenancy/policy.h"

namespace tenantry {

struct ClusterNames {
  std::array<std::vector<std::string>, all_kinds.size()> names;  // indexed by Kind, each sorted

  const std::vector<std::string>& of(Kind kind) const { return names.at(static_cast<size_t>(kind)); }
};

/// Whether the two policies could differ on who owns any name. If not, there is no need to survey.
bool ownership_may_differ(const Policy& before, const Policy& after);

/// A sentence for each existing name that `after` would take from the namespace that owns it in `before`.
std::vector<std::string> find_handovers(const Policy& before, const Policy& after,
                                        const ClusterNames& existing);

}  // namespace tenantry
