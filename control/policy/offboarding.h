// Takes a tenant, or one of its namespaces, out of the live policy. No I/O.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "control/state/draft.h"

namespace tenantry {

/// All that the policy has of a tenant: `namespaces`, `clients`, `tokens`, `grants_held`, `grants_given`,
/// `acls` and `ontologies`, each a list of texts. `reader` is a tenant whose operator asks, or empty.
Json holdings_of(const EffectiveConfig& effective, const std::string& tenant, std::string_view reader = {});

/// Throws an ApiError if a file declares some of it, or another tenant depends on it.
void require_removable(const EffectiveConfig& effective, const std::string& tenant, bool purges);
/// Erases its clients, tokens, ACLs and grants both ways, and deactivates its namespaces. No name moves, so
/// no cluster need be asked.
void end_access(Draft& draft, const std::string& tenant);
/// Comes after that, in the same draft.
void erase_tenant(Draft& draft, const std::string& tenant);

/// Erases the live grants, listing entries and ontologies whose target or id `dangles`.
void erase_references(Draft& draft, const std::function<bool(const std::string&)>& dangles);

}  // namespace tenantry
