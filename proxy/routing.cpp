#include "proxy/routing.h"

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
  const size_t before = listener.broker_hosts.find(id_mark);
  const size_t around = listener.broker_hosts.size() - id_mark.size();
  if (server_name.size() <= around) return std::nullopt;
  const std::string_view digits = server_name.substr(before, server_name.size() - around);
  int32_t broker = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), broker);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  if (broker < 0 || !std::ranges::equal(host_of(listener, broker), server_name, {}, lower, lower))
    return std::nullopt;
  return broker;
}

/// Another broker of the cluster on the same port.
std::optional<int32_t> rival_of(const ListenerConfig& listener, const ClusterView& cluster, int32_t broker) {
  const std::optional<uint16_t> port = listener.broker_ports.port_of(broker);
  for (const auto& [other, unused] : cluster.brokers) {
    if (other != broker && listener.broker_ports.port_of(other) == port) return other;
  }
  return std::nullopt;
}

std::string describe_clash(const ListenerConfig& listener, int32_t one, int32_t other) {
  return fmt::format(
      "brokers {} and {} would share port {}, so neither is served; widen broker_ports, or make it a table "
      "from broker id to port",
      one, other, listener.broker_ports.port_of(one).value_or(0));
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
  if (port == listener.bind.port) return Route{};
  for (const auto& [broker, unused] : cluster.brokers) {
    if (listener.broker_ports.port_of(broker) != port) continue;
    if (const std::optional<int32_t> rival = rival_of(listener, cluster, broker))
      return describe_clash(listener, broker, *rival);
    return Route{broker};
  }
  return fmt::format("no broker is on port {} now", port);
}

std::optional<Address> advertised_address(const ListenerConfig& listener, const ClusterView& cluster,
                                          int32_t broker) {
  const std::optional<uint16_t> port = listener.advertise_ports.port_of(broker);
  if (!port) return std::nullopt;
  if (!listener.broker_hosts.empty()) return Address{host_of(listener, broker), *port};
  if (rival_of(listener, cluster, broker)) return std::nullopt;
  return Address{listener.advertise, *port};
}

std::vector<std::string> find_port_faults(const ListenerConfig& listener, const ClusterView& cluster) {
  std::vector<std::string> faults;
  if (!listener.broker_hosts.empty()) return faults;
  for (const auto& [broker, unused] : cluster.brokers) {
    if (!listener.broker_ports.port_of(broker)) {
      faults.push_back(
          fmt::format("broker {} has no port, so it is not served; add it to broker_ports", broker));
    } else if (const std::optional<int32_t> rival = rival_of(listener, cluster, broker);
               rival && *rival < broker) {
      faults.push_back(describe_clash(listener, *rival, broker));
    }
  }
  return faults;
}

}  // namespace tenantry
