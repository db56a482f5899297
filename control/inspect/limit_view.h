// Which limits hold for an object, which of them bind, and where each comes from.
#pragma once

#include <string_view>

#include "base/json.h"
#include "tenancy/limit_layers.h"

namespace tenantry {

Json describe_restriction(const Restriction& restriction);

// Each gives `limits` and `restrictions`, and with a namespace its `bounds`. `reader` is the tenant of the
// operator who asks, or empty; what is another tenant's is left out.
Json limits_of_tenant(const SharedSpec& spec, const std::string& tenant);
Json limits_of_namespace(const SharedSpec& spec, const Namespace& space);
Json limits_of_client(const Policy& policy, const Client& client, const Namespace& home,
                      std::string_view reader);
/// For a client that uses a topic of `space`.
Json limits_of_use(const Policy& policy, const Client& client, const Namespace& home, const Namespace& space,
                   std::string_view reader);

}  // namespace tenantry
