// Everything that a policy file says, after it has been checked.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenancy/login/issuer_trust.h"
#include "tenancy/login/jwt.h"
#include "tenancy/policy.h"

namespace tenantry {

struct HostPort {
  std::string host;  // an IPv6 address has no brackets here
  uint16_t port = 0;

  std::string text() const {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
  }
  bool operator==(const HostPort&) const = default;
};

/// The kinds of name in a client's certificate.
enum class CertificateName : uint8_t { cn, uri, dns };
inline constexpr std::array<std::string_view, 3> certificate_name_words{"cn", "uri", "dns"};

/// PEM text, read with the policy so that a reload sees one consistent set. Empty where not given.
struct TlsConfig {
  std::string certificate;  // with its chain
  std::string key;
  std::string authorities;  // a cluster's `ca`, or a listener's `client_ca`
  std::vector<CertificateName> login_from{CertificateName::cn};  // tried in this order

  bool operator==(const TlsConfig&) const = default;
};

inline constexpr std::string_view msk_iam_mechanism = "AWS_MSK_IAM";

struct SaslConfig {
  std::string mechanism;
  std::string username;   // or the OAuth client's id
  std::string secret;     // the password, the OAuth client's secret, or the token
  std::string token_url;  // for OAuth's client credentials, as are the next two
  std::string token_authorities;
  std::string scope;
  std::map<std::string, std::string> extensions;
  std::string region;  // of MSK

  bool operator==(const SaslConfig&) const = default;
};

struct ClusterConfig {
  std::string name;
  std::vector<HostPort> bootstrap;
  std::optional<TlsConfig> tls;
  std::optional<SaslConfig> sasl;
  int64_t connections_per_second = 0;  // that clients may cause on one broker; 0 for any number

  bool operator==(const ClusterConfig&) const = default;
};

/// Which port serves which broker: a range, or a table from broker id to port.
struct BrokerPorts {
  uint16_t first = 0;
  uint16_t count = 0;
  std::map<int32_t, uint16_t> table;

  std::optional<uint16_t> port_of(int32_t broker) const {
    if (broker < 0) return std::nullopt;
    if (count > 0) return static_cast<uint16_t>(first + broker % count);
    const auto found = table.find(broker);
    return found == table.end() ? std::nullopt : std::optional(found->second);
  }
  std::vector<uint16_t> all() const {
    std::vector<uint16_t> ports;
    ports.reserve(count + table.size());
    for (int offset = 0; offset < count; ++offset) ports.push_back(static_cast<uint16_t>(first + offset));
    for (const auto& [broker, port] : table) ports.push_back(port);
    return ports;
  }
  bool operator==(const BrokerPorts&) const = default;
};

/// How a listener picks the cluster for a client.
enum class Placement : uint8_t { fixed, by_home, failover };

struct FailoverTimes {
  std::chrono::seconds failover{7};   // for which a cluster must be silent
  std::chrono::seconds failback{30};  // for which an earlier one must have answered again
};

struct ListenerConfig {
  HostPort bind;
  std::string advertise;
  BrokerPorts broker_ports;           // none with `broker_hosts`
  BrokerPorts advertise_ports;        // with `broker_hosts`, a range of one port
  std::string broker_hosts;           // has `{id}` once, or is empty
  std::vector<std::string> clusters;  // one if the placement is fixed
  std::optional<TlsConfig> tls;
  bool proxy_protocol = false;
  std::string fixed_client;  // the login of every connection, or empty
  Placement placement = Placement::fixed;
  FailoverTimes failover_times;
};

/// With neither a URL nor a file, the keys are found by OpenID discovery.
struct KeySetConfig {
  std::string url;
  std::filesystem::path file;
  std::string document;      // the file's text when the policy was read
  std::string authorities;   // PEM for the issuer's https URLs; empty trusts the system's
  std::string bearer_token;  // a secret, or empty

  bool operator==(const KeySetConfig&) const = default;
};

/// One issuer.
struct OAuthConfig {
  KeySetConfig keys;
  JwtRules rules;
  IssuerTrust trust;
  std::string console_client_secret;  // empty for a public client

  bool operator==(const OAuthConfig&) const = default;
};

struct Limits {
  int64_t request_bytes = int64_t{100} << 20;       // as Kafka's socket.request.max.bytes
  int64_t login_request_bytes = int64_t{64} << 10;  // room for a large JWT
  int64_t buffered_bytes = int64_t{512} << 20;      // frames that cannot stream; one namespace may use half
  std::chrono::seconds login_time{10};
  std::chrono::seconds idle_time{600};   // as Kafka's connections.max.idle.ms
  std::chrono::seconds stall_time{30};   // in the middle of a frame, or with a peer that does not read
  std::chrono::seconds session_time{0};  // until a SASL client must log in again; 0 for never
  int64_t connections = 50'000;
  int64_t connections_per_address = 20'000;
  int64_t failed_logins_per_minute = 1'000;  // from one address
};

struct AuditConfig {
  std::filesystem::path file;  // empty for standard output
  int64_t lines_per_second = 100;

  bool operator==(const AuditConfig&) const = default;
};

struct AdminConfig {
  HostPort bind;
  std::optional<TlsConfig> tls;
  bool is_exposed = false;  // beyond loopback, with neither TLS nor `trust_network`
};

/// The front door, and the real registry behind it.
struct SchemaRegistryConfig {
  HostPort bind;
  std::optional<TlsConfig> tls;
  std::string fixed_client;  // the login of every request, or empty
  std::string url;           // with no slash at its end
  std::string authorities;   // PEM for an https URL; empty trusts the system's
  std::string username;
  std::string password;
  bool is_gateway = false;  // the URL is another proxy's front door, which gets every request as it is

  bool operator==(const SchemaRegistryConfig&) const = default;
};

struct StateConfig {
  std::string cluster;
  std::string topic = "_tenantry";
  std::chrono::seconds rescan_interval{600};
  std::filesystem::path cache;  // empty for none
  std::string cache_as_written;
  std::chrono::seconds cache_max_age{86'400};

  bool operator==(const StateConfig&) const = default;
};

struct UsageConfig {
  std::string pages_topic() const { return topic + ".pages"; }

  std::string topic;  // of the index
  std::chrono::seconds interval{30};
  std::chrono::days keep{400};
  bool shared_quotas = true;

  bool operator==(const UsageConfig&) const = default;
};

/// Each role may do all that those before it may.
enum class OperatorRole : uint8_t { viewer, topic_admin, namespace_admin, admin };
inline constexpr std::array<std::string_view, 4> role_names{"viewer", "topic_admin", "namespace_admin",
                                                            "admin"};

struct Operator {
  std::string name;
  OperatorRole role = OperatorRole::viewer;
  std::vector<Token> tokens;
  std::string tenant;  // empty for every tenant
};

/// What the files said, as live changes and `policy export` need it.
struct Declarations;

struct Config {
  std::vector<ClusterConfig> clusters;
  std::vector<ListenerConfig> listeners;
  std::shared_ptr<const Policy> policy;
  std::vector<OAuthConfig> oauth;
  std::optional<AuditConfig> audit;
  std::optional<AdminConfig> admin;
  std::optional<SchemaRegistryConfig> schema_registry;
  std::optional<StateConfig> state;
  std::optional<UsageConfig> usage;  // only with a state
  std::vector<Operator> operators;
  std::shared_ptr<const Declarations> declarations;
  Limits limits;
  unsigned threads = 0;  // 0 for one per available core

  bool has_failover() const {
    return std::ranges::count(listeners, Placement::failover, &ListenerConfig::placement) > 0;
  }
  /// Declared ones, or a rule that makes some.
  bool has_operators() const {
    return !operators.empty() ||
           std::ranges::any_of(oauth, &IssuerTrust::names_operators, &OAuthConfig::trust);
  }
};

}  // namespace tenantry
