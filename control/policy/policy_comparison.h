// What differs between two policies, in the words of a plan. Each function gives a list. No I/O.
#pragma once

#include <memory>

#include "base/json.h"
#include "config/model/config.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

/// Tables that come, go or change, key by key.
Json compare_objects(const Config& before, const Config& after);
/// Rights that clients gain or lose, after all that gives them is counted. The login `*` is every client.
Json compare_rights(const std::shared_ptr<const Policy>& before, const std::shared_ptr<const Policy>& after);
/// Names in use that would have another owner, or none.
Json compare_owners(const Policy& before, const Policy& after, const ExistingNames& existing);
/// Clients that would be disconnected, if they are connected. The login `*` is a whole listener's or
/// issuer's.
Json find_disconnections(const Config& before, const Config& after);

}  // namespace tenantry
