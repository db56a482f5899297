// Which of a listener's clusters serves a namespace.
#pragma once

#include <string>
#include <vector>

#include "config/model/config.h"

namespace tenantry {

/// Null if the listener refuses the clients of this home. `active` is the index of the cluster that a
/// failover listener has chosen; a home that does not live there stays with one on which it does.
const std::string* cluster_for(const ListenerConfig& listener, const Namespace& home, size_t active = 0);

/// Sentences, each with its fix after a semicolon, on namespaces that no listener reaches or that cannot fail
/// over.
std::vector<std::string> find_placement_faults(const std::vector<ListenerConfig>& listeners,
                                               const std::vector<Namespace>& namespaces);

}  // namespace tenantry
