// One reader for each part of the policy. What they return is of use only if no fault was reported.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "config/includes.h"

namespace tenantry {

std::vector<ClusterConfig> read_clusters(const Documents& documents);
/// `[defaults]`, `[listing]`, `[namespace.*]` and `[[client]]`.
PolicySpec read_tenancy(const Documents& documents);
std::vector<ListenerConfig> read_listeners(const Documents& documents,
                                           const std::vector<ClusterConfig>& clusters,
                                           const PolicySpec& spec);
std::optional<OAuthConfig> read_oauth(const Field& table);

}  // namespace tenantry
