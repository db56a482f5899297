// [[listener]]: the ports that clients reach.
#include <fmt/core.h>

#include <algorithm>

#include "config/model/placement.h"
#include "config/sections/address.h"
#include "config/sections/pem.h"
#include "config/sections/ports.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

constexpr uint16_t default_port_count = 10;

void read_advertise(const Setting& table, ListenerConfig& listener) {
  const Setting field = table["advertise"];
  listener.advertise = listener.bind.host;
  if (!field && is_wildcard(listener.bind.host) && !table["broker_hosts"]) {
    table["bind"].fault(
        "clients cannot be sent to a wildcard address; add advertise = \"HOST\" with the name "
        "that they reach this listener by");
  }
  const std::optional<std::string> text = field.nonempty_text();
  if (!text) return;
  const std::optional<std::string> host = parse_host(*text);
  if (!host) {
    field.fault(R"("advertise" must be a host name or IP address alone; ports go in "advertise_ports")");
  } else if (is_wildcard(*host)) {
    field.fault(R"("advertise" is a wildcard; give the name that clients reach this listener by)");
  } else {
    listener.advertise = *host;
  }
}

void read_port_per_broker(const Setting& table, ListenerConfig& listener, OpenPorts& open_ports) {
  const Setting given = table["broker_ports"];
  const uint16_t bind_port = listener.bind.port;
  std::optional<BrokerPorts> ports = read_broker_ports(given);
  if (!given && bind_port > UINT16_MAX - default_port_count) {
    table["bind"].fault(
        R"(the ten ports after this one go past 65535; use a lower one, or set "broker_ports")");
  } else if (!given && bind_port != 0) {
    ports = BrokerPorts{static_cast<uint16_t>(bind_port + 1), default_port_count};
  }
  const std::optional<BrokerPorts> advertised = read_broker_ports(table["advertise_ports"]);
  if (!ports) return;
  listener.broker_ports = *ports;
  listener.advertise_ports = advertised.value_or(*ports);
  if (!have_same_shape(listener.broker_ports, listener.advertise_ports)) {
    table["advertise_ports"].fault(
        ports->count > 0
            ? fmt::format(R"("advertise_ports" must be a range of {} ports, as "broker_ports" is)",
                          ports->count)
            : R"("advertise_ports" must be a table with the same broker ids as "broker_ports")");
  }
  if (bind_port == 0) return;
  open_ports.open(listener.bind.host, ports->all(), given ? given : table["bind"],
                  given ? R"("broker_ports")" : R"(the default "broker_ports", the ten after "bind",)");
}

void read_host_per_broker(const Setting& table, ListenerConfig& listener) {
  const Setting field = table["broker_hosts"];
  if (const std::optional<std::string> pattern = field.text()) {
    constexpr std::string_view id = "{id}";
    const size_t at = pattern->find(id);
    if (at == std::string::npos ||
        !is_valid_topic(pattern->substr(0, at) + '1' + pattern->substr(at + id.size()))) {
      field.fault(
          R"("broker_hosts" must be a host name with {id} in it once, such as "b{id}.kafka.example.com")");
    }
    listener.broker_hosts = lower_case(*pattern);
  }
  if (!table["tls"]) field.fault_in_key(R"("broker_hosts" picks the broker by the name in TLS; add "tls")");
  if (const Setting ports = table["broker_ports"]) {
    ports.fault_in_key(R"("broker_hosts" serves every broker on the bind port; remove "broker_ports")");
  }
  listener.advertise_ports =
      read_broker_ports(table["advertise_ports"]).value_or(BrokerPorts{listener.bind.port, 1});
  if (listener.advertise_ports.count != 1) {
    table["advertise_ports"].fault(R"(with "broker_hosts", "advertise_ports" must be one port)");
  }
}

void read_placement(const Setting& table, const std::vector<ClusterConfig>& clusters,
                    ListenerConfig& listener) {
  const Setting failover = table["failover"];
  const Setting several = failover ? failover : table["clusters"];
  if (several && (table["cluster"] || (failover && table["clusters"])))
    several.fault_in_key(
        R"(a listener takes one of "cluster", "clusters" and "failover"; remove the others)");
  listener.placement = failover ? Placement::failover : several ? Placement::by_home : Placement::fixed;
  listener.clusters = several ? read_cluster_names(several, clusters)
                              : std::vector{read_cluster_name(table, "this listener's", clusters)};
  if (failover && listener.clusters.size() == 1 && !failover.items().empty())
    failover.fault(R"("failover" needs at least two clusters, with the preferred one first)");

  const auto read_time = [&](std::string_view key, std::chrono::seconds& time) {
    constexpr int64_t two_probes = 2;
    constexpr int64_t a_day = 86'400;
    if (table[key] && !failover) table[key].fault_in_key(fmt::format(R"("{}" needs "failover")", key));
    time = std::chrono::seconds(table[key].integer(two_probes, a_day).value_or(time.count()));
  };
  read_time("failover_seconds", listener.failover_times.failover);
  read_time("failback_seconds", listener.failover_times.failback);
}

}  // namespace

std::string read_fixed_client(const Setting& table, const PolicySpec& spec, const HostPort& bind,
                              bool is_exposed) {
  const Setting field = table["client"];
  const std::optional<std::string> login = field.nonempty_text();
  if (!login) return {};

  std::vector<std::string> logins;
  for (const Client& client : spec.clients)
    std::ranges::move(logins_of(client, spec), std::back_inserter(logins));
  if (std::ranges::find(logins, *login) == logins.end()) {
    const std::vector<std::string_view> known(logins.begin(), logins.end());
    Report& report = table.report();
    report.fault_of_absence(field.place(),
                            "no client has the login " + printable(*login) +
                                report.suggest(*login, known, "write it as name-vertical-tenant"));
  }
  if (is_exposed) {
    field.fault_in_key(
        fmt::format("whoever reaches {} would be {} with no login; bind to 127.0.0.1, or set "
                    "trust_network = true",
                    bind.text(), printable(*login)));
  }
  if (table["tls"]["client_ca"]) {
    field.fault_in_key(R"("client" and "client_ca" both say who a connection is; remove one)");
  }
  return *login;
}

std::vector<ListenerConfig> read_listeners(const Documents& documents,
                                           const std::vector<ClusterConfig>& clusters, const PolicySpec& spec,
                                           OpenPorts& open_ports) {
  const std::vector<Setting> tables = documents.repeated("listener");
  if (tables.empty()) {
    documents.report().fault_of_absence(
        documents.start(), R"(the policy has no listener; add [[listener]] with bind = "127.0.0.1:9092")");
  }
  std::vector<ListenerConfig> listeners;
  for (const Setting& table : tables) {
    if (!table.is_table_of("a listener",
                           {"bind", "advertise", "broker_ports", "advertise_ports", "broker_hosts", "cluster",
                            "clusters", "failover", "failover_seconds", "failback_seconds", "tls",
                            "proxy_protocol", "client", "trust_network"})) {
      continue;
    }
    ListenerConfig& listener = listeners.emplace_back();
    const bool has_tls = static_cast<bool>(table["tls"]);
    const Setting bind = table.require("bind", R"("127.0.0.1:9092")");
    if (const std::optional<std::string> text = bind.text()) {
      listener.bind = read_address(bind, *text, has_tls).value_or(HostPort{});
    }
    // From here on, port 0 stands for a faulty address, on which no other fault should build.
    if (listener.bind.port != 0) open_ports.open(listener.bind.host, {listener.bind.port}, bind, R"("bind")");
    read_advertise(table, listener);
    if (table["broker_hosts"]) {
      read_host_per_broker(table, listener);
    } else {
      read_port_per_broker(table, listener, open_ports);
    }
    read_placement(table, clusters, listener);
    listener.tls = read_listener_tls(table["tls"]);
    listener.proxy_protocol = table["proxy_protocol"].boolean().value_or(false);
    const bool trusts_network = table["trust_network"].boolean().value_or(false);
    const bool is_exposed = listener.bind.port != 0 && !is_loopback(listener.bind.host) && !trusts_network;
    listener.fixed_client = read_fixed_client(table, spec, listener.bind, is_exposed);
    if (is_exposed && !has_tls && !table["client"]) {
      bind.fault(fmt::format(
          R"({} takes logins without TLS, so tokens would cross the network in the clear; add "tls", or set trust_network = true)",
          listener.bind.text()));
    }
  }
  if (documents.report().fault_count() > 0) return listeners;
  for (std::string& fault : find_placement_faults(listeners, spec.namespaces))
    documents.report().warn(tables.front().place(), std::move(fault));
  return listeners;
}

}  // namespace tenantry
