#include "proxy/services/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tenantry {
namespace {

constexpr std::string_view id_mark = "{id}";

std::string host_of(const ListenerConfig& listener, int32_t broker) {
  std::string host = listener.broker_hosts;
  return host.replace(host.find(id_mark), id_mark.size(), std::to_string(broker));
}

std::optional<int32_t> broker_named(const ListenerConfig& listener, std::string_view server_name) {
  server_name = without_final_dot(server_name);
  const size_t before = listener.broker_hosts.find(id_mark);
  const size_t around = without_final_dot(listener.broker_hosts).size() - id_mark.size();
  if (server_name.size() <= around) return std::nullopt;
  const std::string_view digits = server_name.substr(before, server_name.size() - around);
  int32_t broker = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), broker);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  const std::string host = host_of(listener, broker);
  if (broker < 0 || !std::ranges::equal(without_final_dot(host), server_name, {}, lower, lower))
    return std::nullopt;
  return broker;
}

const Slots& agreed_for(const ListenerConfig& listener, const ClusterView& cluster) {
  static const Slots none;
  const auto found = cluster.agreed_slots.find(listener.broker_ports.count);
  return found == cluster.agreed_slots.end() ? none : found->second;
}

/// The broker that a port of the listener's range leads to.
std::optional<int32_t> holder_of(const ListenerConfig& listener, const ClusterView& cluster, uint16_t slot) {
  const Slots& agreed = agreed_for(listener, cluster);
  for (const auto& [broker, agreed_slot] : agreed) {
    if (agreed_slot == slot) return broker;
  }
  for (const auto& [broker, unused] : cluster.brokers) {
    if (broker % listener.broker_ports.count == slot && !agreed.contains(broker)) return broker;
  }
  return std::nullopt;
}

/// The broker's port among `ports`, which are the listener's bound or advertised ones.
std::optional<uint16_t> port_among(const BrokerPorts& ports, const ListenerConfig& listener,
                                   const ClusterView& cluster, int32_t broker) {
  const uint16_t count = listener.broker_ports.count;
  if (broker < 0 || count == 0) return ports.port_of(broker);
  const Slots& agreed = agreed_for(listener, cluster);
  const auto found = agreed.find(broker);
  const auto slot = found != agreed.end() ? found->second : static_cast<uint16_t>(broker % count);
  if (slot >= count || holder_of(listener, cluster, slot).value_or(broker) != broker) return std::nullopt;
  return static_cast<uint16_t>(ports.first + slot);
}

}  // namespace

std::variant<Route, std::string> find_route(const ListenerConfig& listener, const ClusterView& cluster,
                                            uint16_t port, std::string_view server_name) {
  if (!listener.broker_hosts.empty()) {
    const std::optional<int32_t> broker = broker_named(listener, server_name);
    if (broker && !cluster.brokers.contains(*broker))
      return fmt::format("the cluster has no broker {} now", *broker);
    return Route{broker};
  }
  const BrokerPorts& ports = listener.broker_ports;
  if (port == listener.bind.port) return Route{};
  std::optional<int32_t> broker;
  if (ports.count > 0) broker = holder_of(listener, cluster, static_cast<uint16_t>(port - ports.first));
  for (const auto& [id, listed] : ports.table) {
    if (listed == port) broker = id;
  }
  if (broker && cluster.brokers.contains(*broker)) return Route{broker};
  return fmt::format("no broker is on port {} now", port);
}

std::optional<Address> advertised_address(const ListenerConfig& listener, const ClusterView& cluster,
                                          int32_t broker) {
  const std::optional<uint16_t> port = port_among(listener.advertise_ports, listener, cluster, broker);
  if (!port) return std::nullopt;
  return Address{listener.broker_hosts.empty() ? listener.advertise : host_of(listener, broker), *port};
}

std::vector<int32_t> unserved_brokers(const ListenerConfig& listener, const ClusterView& cluster) {
  std::vector<int32_t> unserved;
  for (const auto& [broker, unused] : cluster.brokers) {
    if (!advertised_address(listener, cluster, broker)) unserved.push_back(broker);
  }
  return unserved;
}

bool serves_clients(const ListenerConfig& listener, const ClusterView* cluster) {
  return cluster != nullptr && std::ranges::any_of(cluster->brokers, [&](const auto& broker) {
           return broker.second.reachable && advertised_address(listener, *cluster, broker.first);
         });
}

std::vector<std::string> find_port_faults(const ListenerConfig& listener, const ClusterView& cluster) {
  std::vector<std::string> faults;
  const BrokerPorts& ports = listener.broker_ports;
  for (const int32_t broker : unserved_brokers(listener, cluster)) {
    const std::optional<int32_t> holder =
        ports.count > 0 ? holder_of(listener, cluster, static_cast<uint16_t>(broker % ports.count))
                        : std::nullopt;
    faults.push_back(
        holder ? fmt::format("brokers {} and {} would share port {}, so broker {} is not served; widen "
                             "broker_ports, or make it a table from broker id to port",
                             *holder, broker, ports.port_of(broker).value_or(0), broker)
               : fmt::format("broker {} has no port, so it is not served; add it to broker_ports", broker));
  }
  return faults;
}

}  // namespace tenantry
