// Each quota in force, beside its use over the replicas that this one hears from.
#pragma once

#include <vector>

#include "control/state/effective_config.h"
#include "control/usage/census.h"
#include "control/usage/demand_tracker.h"
#include "telemetry/metrics.h"

namespace tenantry {

/// Finding the idle ones takes a pass over every client.
enum class IdleClientQuotas : bool { left_out, listed };

/// A client that no policy declares is there only while it is active. `census` may be null.
std::vector<QuotaUse> list_quota_use(const EffectiveConfig& effective, const DemandTracker& tracker,
                                     const Census* census, IdleClientQuotas idle);
/// Those that are making clients at home here wait: their own, the home's and its tenant's.
std::vector<QuotaUse> list_holding_quotas(const Policy& policy, const DemandTracker& tracker,
                                          const Namespace& home);

}  // namespace tenantry
