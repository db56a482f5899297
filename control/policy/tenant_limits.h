// Holds live changes to a tenant's quotas, and keeps its own operators from getting round a limit. Each check
// throws an ApiError. No I/O.
#pragma once

#include <string>
#include <vector>

#include "control/state/draft.h"

namespace tenantry {

/// The quotas `namespaces` and `clients`, which hold for every operator. A tenant that is over one may
/// shrink.
void check_tenant_sizes(const Policy& before, const Policy& after);

/// For a change by one of the tenant's operators. It looks at the outcome, so no route can get round it.
void check_limits_kept(const std::string& tenant, const EffectiveConfig& before,
                       const EffectiveConfig& after);
/// For topics that such a change would leave to nobody.
void check_release(const std::string& tenant, const Policy& before, const std::vector<std::string>& topics);

/// Records whether it is the tenant that has deactivated the namespace. With no such note, the platform has.
void note_deactivation(Draft& draft, const std::string& id, bool by_tenant);

}  // namespace tenantry
