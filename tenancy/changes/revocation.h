// What applies of a policy that is refused: its token lists, and every right that it takes away.
#pragma once

#include <set>
#include <string>

#include "tenancy/policy.h"

namespace tenantry {

/// `running`, with the tokens of `wanted` and only the clients and rights that both give. Every name keeps
/// its meaning and its owner. A namespace that `wanted` lacks is inactive, unless a client is still at home
/// there or it is among `live_namespaces`, which outlast the files.
PolicySpec with_revocations(const Policy& running, const Policy& wanted,
                            const std::set<std::string>& live_namespaces);

}  // namespace tenantry
