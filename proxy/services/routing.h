// Which broker a listener's port or host name stands for, and the other way round.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cluster/broker_watch.h"
#include "config/model/config.h"
#include "tenancy/rules/environment.h"

namespace tenantry {

struct Route {
  std::optional<int32_t> broker;  // absent for the bootstrap address: any broker will do
};

/// The route, or why there is none.
std::variant<Route, std::string> find_route(const ListenerConfig& listener, const ClusterView& cluster,
                                            uint16_t port, std::string_view server_name);

/// Nothing if the broker has no port, or if another has the one that its id gives it.
std::optional<Address> advertised_address(const ListenerConfig& listener, const ClusterView& cluster,
                                          int32_t broker);

/// The brokers that have no address on this listener.
std::vector<int32_t> unserved_brokers(const ListenerConfig& listener, const ClusterView& cluster);
/// Whether a broker that answers has an address on this listener. `cluster` is null until it is reached.
bool serves_clients(const ListenerConfig& listener, const ClusterView* cluster);

/// A sentence, with the fix, for each broker that this listener cannot serve.
std::vector<std::string> find_port_faults(const ListenerConfig& listener, const ClusterView& cluster);

}  // namespace tenantry
