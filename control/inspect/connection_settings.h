// What a client must be told to reach a listener, as its library writes that. No I/O.
#pragma once

#include <string>

#include "base/json.h"
#include "cluster/broker_watch.h"
#include "config/model/config.h"

namespace tenantry {

/// Null unless the client can log in there, and find its home's topics.
const std::string* cluster_for_client(const ListenerConfig& listener, const Policy& policy,
                                      const Client& client);

/// `listener`, `cluster`, `producers_only`, `bootstrap`, and the texts `kcat`, `java` and `librdkafka`, in
/// which `$TOKEN` stands for the token. `cluster` is null until it has been reached.
Json connection_settings(const ListenerConfig& listener, const ClusterView* cluster, const Policy& policy,
                         const Client& client);

}  // namespace tenantry
