#include "control/inspect/connection_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/model/placement.h"
#include "config/sections/address.h"
#include "proxy/services/routing.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

using Properties = std::vector<std::pair<std::string, std::string>>;

struct LoginWay {
  std::string protocol;
  std::string mechanism;  // empty without SASL
  bool needs_certificate = false;
};

/// Behind a mapping of ports, the policy knows only what the brokers' ports are called outside.
std::string bootstrap_of(const ListenerConfig& listener, const ClusterView* cluster) {
  const bool has_host = !is_wildcard(listener.advertise);
  if (has_host && !listener.broker_hosts.empty())
    return HostPort{listener.advertise, listener.advertise_ports.first}.text();
  std::set<std::string> brokers;
  if (cluster != nullptr && (!has_host || listener.advertise_ports != listener.broker_ports)) {
    for (const auto& [id, broker] : cluster->brokers) {
      if (const std::optional<Address> address = advertised_address(listener, *cluster, id))
        brokers.insert(HostPort{address->host, static_cast<uint16_t>(address->port)}.text());
    }
  }
  return brokers.empty() ? HostPort{listener.advertise, listener.bind.port}.text()
                         : fmt::format("{}", fmt::join(brokers, ","));
}

LoginWay way_in(const ListenerConfig& listener, const Policy& policy, const Client& client) {
  LoginWay way{listener.tls ? "SSL" : "PLAINTEXT", "", listener.tls && !listener.tls->authorities.empty()};
  if (!listener.fixed_client.empty() ||
      (way.needs_certificate && client.tokens.empty() && !client.is_team_user))
    return way;
  way.protocol.insert(0, "SASL_");
  const bool lacks_512 =
      client.is_team_user && policy.teams()->find_credential(client, Hash::sha512) == nullptr;
  way.mechanism = mechanism_of(lacks_512 ? Hash::sha256 : Hash::sha512);
  return way;
}

Properties librdkafka_properties(const LoginWay& way, const std::string& login) {
  Properties properties{{"security.protocol", way.protocol}};
  if (!way.mechanism.empty()) {
    properties.insert(
        properties.end(),
        {{"sasl.mechanism", way.mechanism}, {"sasl.username", login}, {"sasl.password", "$TOKEN"}});
  }
  if (way.needs_certificate)
    properties.insert(properties.end(),
                      {{"ssl.certificate.location", "client.pem"}, {"ssl.key.location", "client.key"}});
  return properties;
}

Properties java_properties(const LoginWay& way, const std::string& login) {
  Properties properties{{"security.protocol", way.protocol}};
  if (!way.mechanism.empty()) {
    properties.emplace_back("sasl.mechanism", way.mechanism);
    properties.emplace_back(
        "sasl.jaas.config",
        fmt::format(
            R"(org.apache.kafka.common.security.scram.ScramLoginModule required username="{}" password="$TOKEN";)",
            login));
  }
  if (way.needs_certificate)
    properties.insert(properties.end(),
                      {{"ssl.keystore.type", "PEM"}, {"ssl.keystore.location", "client-and-key.pem"}});
  return properties;
}

std::string as_file(const std::string& bootstrap, const Properties& properties, std::string_view trust) {
  std::string text = fmt::format("bootstrap.servers={}\n", bootstrap);
  for (const auto& [key, value] : properties) text += fmt::format("{}={}\n", key, value);
  return trust.empty()
             ? text
             : fmt::format("{}# If the system does not trust the proxy's authority:\n{}", text, trust);
}

/// Logins and host names hold nothing that a shell reads, apart from an IPv6 address's brackets.
std::string as_command(const std::string& bootstrap, const Properties& properties) {
  const std::string_view quote = bootstrap.find('[') != std::string::npos ? "'" : "";
  std::string command = fmt::format("kcat -b {0}{1}{0}", quote, bootstrap);
  for (const auto& [key, value] : properties)
    command += fmt::format(" -X {0}={1}{2}{1}", key, value.starts_with('$') ? "\"" : "", value);
  return command + " -L\n";
}

}  // namespace

const std::string* cluster_for_client(const ListenerConfig& listener, const Policy& policy,
                                      const Client& client) {
  if (!listener.fixed_client.empty() && policy.find_client(listener.fixed_client) != &client) return nullptr;
  const Namespace& home = *policy.find_namespace(client.home);
  const std::string* cluster = cluster_for(listener, home);
  return cluster != nullptr && home.lives_on(*cluster) ? cluster : nullptr;
}

Json connection_settings(const ListenerConfig& listener, const ClusterView* cluster, const Policy& policy,
                         const Client& client) {
  const std::string bootstrap = bootstrap_of(listener, cluster);
  const LoginWay way = way_in(listener, policy, client);
  const Properties native = librdkafka_properties(way, client.login());
  return {
      {"listener", listener.bind.text()},
      {"cluster", *cluster_for_client(listener, policy, client)},
      {"producers_only", listener.placement == Placement::failover},
      {"bootstrap", bootstrap},
      {"kcat", as_command(bootstrap, native)},
      {"java", as_file(bootstrap, java_properties(way, client.login()),
                       listener.tls ? "#ssl.truststore.type=PEM\n#ssl.truststore.location=ca.pem\n" : "")},
      {"librdkafka", as_file(bootstrap, native, listener.tls ? "#ssl.ca.location=ca.pem\n" : "")}};
}

}  // namespace tenantry
