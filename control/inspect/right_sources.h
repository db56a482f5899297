// Where a client's rights come from.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "tenancy/policy.h"

namespace tenantry {

/// Each thing that gives or denies the client something on any topic of `target`, whose rights are not read:
/// `kind` (`home`, `everyone`, `grant`, `acl` or `observer`), `target`, `actions`, `covers_all` and `detail`.
/// `reader` is a tenant whose operator asks, or empty.
Json sources_of_rights(const Policy& policy, const Client& client, const Grant& target,
                       std::string_view reader);

/// The principals from elsewhere that the namespace's ACLs allow something on the topic, whether or not such
/// clients exist.
std::vector<std::string> guests_of(const Policy& policy, const Namespace& space,
                                   const std::string& local_name);

inline Grant target_for(const Namespace& space, const std::string& local_name) {
  return {.spaces = {space.tenant, space.name}, .topics = NamePattern{local_name}};
}

}  // namespace tenantry
