// What an operator who is tied to one tenant may not do to a policy. Each check throws a Rejection. No I/O.
#pragma once

#include <string>

#include "tenancy/changes/handover.h"

namespace tenantry {

void check_prefix(const std::string& tenant, const Policy& before, const std::string& prefix);

/// It looks at the outcome rather than the request, so no route can get round it.
void check_tenant_bounds(const std::string& tenant, const Policy& before, const Policy& after);

/// Existing names that nobody owns may be taken only by a default prefix, which the operator did not choose.
void check_tenant_gains(const Policy& before, const Policy& after, const ClusterNames& existing);

}  // namespace tenantry
