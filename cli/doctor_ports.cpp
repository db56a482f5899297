#include <fmt/format.h>
#include <netinet/in.h>

#include "cli/doctor.h"
#include "http/client.h"
#include "net/resolver.h"
#include "proxy/services/routing.h"

namespace tenantry {
namespace {

/// An errno, or zero. It binds as `serve` does, but does not listen.
int try_port(const HostPort& address) {
  const std::vector<SocketAddress> addresses = resolve(address);
  for (const SocketAddress& one : addresses) {
    const Descriptor socket(::socket(one.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    if (socket && setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(socket.get(), reinterpret_cast<const sockaddr*>(&one.storage), one.size) == 0)
      continue;
    // `localhost` also names ::1 on machines that have no IPv6.
    if (addresses.size() == 1 || one.storage.ss_family != AF_INET6 || errno == EADDRINUSE) return errno;
  }
  return 0;
}

void check_ports(Diagnosis& report, const HostPort& bind, std::vector<uint16_t> ports, bool is_running) {
  ports.insert(ports.begin(), bind.port);
  std::map<int, std::vector<uint16_t>> by_error;
  try {
    for (const uint16_t port : ports) by_error[try_port({bind.host, port})].push_back(port);
  } catch (const std::runtime_error& error) {
    return report.fail(bind.host + ": " + error.what(), "set bind to an address of this host");
  }
  if (is_running && by_error.size() == 1 && by_error.contains(EADDRINUSE))
    return Diagnosis::pass("the proxy is running here");
  by_error.erase(0);
  if (by_error.empty())
    Diagnosis::pass(ports.size() == 1 ? "its port is free"
                                      : fmt::format("its {} ports are free", ports.size()));
  for (const auto& [error, failed] : by_error) {
    report.fail(fmt::format("cannot listen on port {}: {}", fmt::join(failed, ", "), describe_errno(error)),
                error == EADDRINUSE
                    ? "stop what listens there, which may be this proxy, or change bind or broker_ports"
                : error == EACCES ? "use ports from 1024 up, or give the proxy CAP_NET_BIND_SERVICE"
                                  : "set bind to an address of this host");
  }
}

/// Whether the policy's own admin port answers, as it does when the doctor is run in a pod.
bool is_running(const AdminConfig& admin) {
  HostPort address = admin.bind;
  if (address.host == "0.0.0.0" || address.host == "::") address.host = "localhost";
  try {
    return try_port(admin.bind) == EADDRINUSE &&
           call_http({.url = (admin.tls ? "https://" : "http://") + address.text() + "/healthz",
                      .authorities_pem = admin.tls ? admin.tls->certificate : "",
                      .time_limit = std::chrono::seconds(2)})
               .body.starts_with("ok");
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

void check_listeners(Diagnosis& report, const Config& config,
                     const std::map<std::string, ClusterView>& clusters) {
  const bool running = config.admin && is_running(*config.admin);
  for (const ListenerConfig& listener : config.listeners) {
    Diagnosis::heading("listener " + listener.bind.text());
    check_ports(report, listener.bind, listener.broker_ports.all(), running);
    for (const std::string& name : listener.clusters) {
      const ClusterView& cluster = clusters.at(name);
      if (cluster.brokers.empty()) continue;
      const std::string lead = listener.clusters.size() > 1 ? fmt::format("on cluster {}, ", name) : "";
      const std::vector<std::string> faults = find_port_faults(listener, cluster);
      for (const std::string& fault : faults) report.fail_with_advice(lead + fault, "change broker_ports");
      if (faults.empty()) Diagnosis::pass(lead + "each broker has an address of its own");
    }
  }
  if (config.schema_registry) {
    Diagnosis::heading("schema registry " + config.schema_registry->bind.text());
    check_ports(report, config.schema_registry->bind, {}, running);
    check_registry(report, config, *config.schema_registry);
  }
  if (!config.admin) return;
  Diagnosis::heading("admin " + config.admin->bind.text());
  check_ports(report, config.admin->bind, {}, running);
}

}  // namespace tenantry
