// One reader for each part of the policy. What they return is of use only if no fault was reported.
#pragma once

#include <optional>
#include <vector>

#include "config/document/includes.h"
#include "config/model/config.h"
#include "config/sections/ports.h"

namespace tenantry {

inline constexpr uint16_t default_admin_port = 9644;

std::vector<ClusterConfig> read_clusters(const Documents& documents);
std::optional<SaslConfig> read_sasl(const Setting& table);
/// The table's `cluster`, which may be left out where there is only one. `whose` names the table.
std::string read_cluster_name(const Setting& table, std::string_view whose,
                              const std::vector<ClusterConfig>& clusters);
/// A list of clusters. Empty only if the field is absent, or the policy has no cluster.
std::vector<std::string> read_cluster_names(const Setting& list, const std::vector<ClusterConfig>& clusters);

/// `[defaults]`, `[listing]`, `[tenant.*]`, `[namespace.*]`, `[[client]]` and `[unowned]`. It needs
/// `config`'s clusters, state and usage.
PolicySpec read_tenancy(const Documents& documents, const Config& config);
std::vector<ListenerConfig> read_listeners(const Documents& documents,
                                           const std::vector<ClusterConfig>& clusters, const PolicySpec& spec,
                                           OpenPorts& open_ports);
/// The `client` of a listener, or of `[schema_registry]`. `is_exposed` says that others can reach `bind`.
std::string read_fixed_client(const Setting& table, const PolicySpec& spec, const HostPort& bind,
                              bool is_exposed);
std::optional<SchemaRegistryConfig> read_schema_registry(const Setting& table, const PolicySpec& spec,
                                                         OpenPorts& open_ports);
std::vector<OAuthConfig> read_oauth(const Documents& documents);
std::optional<AdminConfig> read_admin(const Setting& table, bool has_operators, OpenPorts& open_ports);
std::optional<StateConfig> read_state(const Setting& table, const std::vector<ClusterConfig>& clusters);
std::optional<UsageConfig> read_usage(const Setting& table, const std::optional<StateConfig>& state);
std::vector<Operator> read_operators(const Documents& documents);

/// Keeps what an export needs and `Config` has lost: the names of files and variables.
std::shared_ptr<const Declarations> keep_declarations(const Documents& documents);

}  // namespace tenantry
