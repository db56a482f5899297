// What a topic's name or a subject means to a client.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "tenancy/principal.h"

namespace tenantry {

/// Its rights on the topic, less writing where only a relay may.
Rights usable_rights(const Principal& principal, const Topic& topic);

/// `namespace`, `topic`, `cluster_name`, `listed_as` and `rights`, with `operations`, `alias_for`,
/// `cannot_create`, `limits`, `restrictions` and `bounds` where they apply; or `error` and `reason`. `reader`
/// is the tenant of the operator who asks, or empty. For a subject, `subject` and `registry_name` stand for
/// the second and the third.
nlohmann::ordered_json explain(const std::shared_ptr<const Policy>& policy, const std::string& login,
                               const std::string& name, std::string_view reader = {},
                               Kind kind = Kind::topic);

}  // namespace tenantry
