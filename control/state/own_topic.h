// Makes the topics that the proxy keeps for itself.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

/// Three, or as many as there are brokers.
int32_t wanted_replicas(ClusterAdmin& cluster);

/// Makes `topic` unless it exists, with as many of the `wanted` settings as the cluster takes. They come with
/// the least important first. `what` is for the log. Blocks, and throws std::runtime_error.
void create_own_topic(ClusterAdmin& cluster, std::string_view what, const NewTopic& topic,
                      const std::vector<std::pair<std::string, std::string>>& wanted);

}  // namespace tenantry
