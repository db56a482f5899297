// [schema_registry]: the front door, and the real registry behind it.
#include <fmt/core.h>

#include "base/url.h"
#include "config/document/secrets.h"
#include "config/sections/address.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"

namespace tenantry {
namespace {

constexpr uint16_t default_registry_port = 8081;

void read_front_door(const Setting& table, const PolicySpec& spec, OpenPorts& open_ports,
                     SchemaRegistryConfig& registry) {
  const Setting bind = table["bind"];
  const bool has_tls = static_cast<bool>(table["tls"]);
  registry.tls = read_listener_tls(table["tls"]);
  registry.bind = {"127.0.0.1", default_registry_port};
  if (const std::optional<std::string> text = bind.text()) {
    const std::optional<HostPort> address = read_address(bind, *text, has_tls);
    if (!address) return;
    registry.bind = *address;
  }
  open_ports.open(registry.bind.host, {registry.bind.port}, bind ? bind : table, "[schema_registry]");
  const bool trusts_network = table["trust_network"].boolean().value_or(false);
  const bool is_exposed = !is_loopback(registry.bind.host) && !trusts_network;
  registry.fixed_client = read_fixed_client(table, spec, registry.bind, is_exposed);
  if (is_exposed && !has_tls && !table["client"]) {
    bind.fault(fmt::format(
        R"({} takes logins without TLS, so tokens would cross the network in the clear; add "tls", or set trust_network = true)",
        registry.bind.text()));
  }
}

void read_registry_url(const Setting& field, SchemaRegistryConfig& registry) {
  const std::optional<std::string> text = field.text();
  if (!text) return;
  registry.url = text->substr(0, text->find_last_not_of('/') + 1);
  const std::variant<Url, std::string> split = split_url(registry.url);
  const Url* url = std::get_if<Url>(&split);
  if (url == nullptr || !(text->starts_with("http://") || text->starts_with("https://")) ||
      text->find_first_of("?#,") != std::string::npos) {
    return field.fault(
        "this is not a usable URL; write one http[s]://host[:port][/path], with no user, password or query");
  }
  const std::optional<std::string> host = host_of_url(registry.url);
  if (url->port == registry.bind.port && host && is_loopback(*host) &&
      (*host == registry.bind.host || *host == "localhost" || is_wildcard(registry.bind.host)))
    field.fault("this URL leads to the front door itself; give the real registry's, or bind to another port");
}

}  // namespace

std::optional<SchemaRegistryConfig> read_schema_registry(const Setting& table, const PolicySpec& spec,
                                                         OpenPorts& open_ports) {
  if (!table.is_table_of("[schema_registry]", {"bind", "tls", "client", "trust_network", "url", "ca",
                                               "username", "password", "gateway"}))
    return std::nullopt;
  SchemaRegistryConfig registry;
  read_front_door(table, spec, open_ports, registry);
  read_registry_url(table.require("url", R"("http://registry:8081")"), registry);
  registry.authorities = read_certificates(table["ca"]);
  if (table["ca"] && registry.url.starts_with("http://"))
    table["ca"].fault_in_key(
        "an authority is only for a registry that is reached at an https:// URL; remove it");
  if (table["username"] || table["password"]) {
    registry.username = table.require("username", R"("tenantry")").nonempty_text().value_or("");
    if (const Setting password = table.require("password", R"({ env = "REGISTRY_PASSWORD" })"))
      registry.password = read_secret(password).value_or("");
  }
  registry.is_gateway = table["gateway"].boolean().value_or(false);
  if (registry.is_gateway && (!table["client"] || !table["username"] || spec.clients.size() != 1)) {
    table["gateway"].fault_in_key(
        R"("gateway" passes every request on unchecked, so it is for a sidecar: it needs "client", "username" and a policy with one client)");
  }
  return registry;
}

}  // namespace tenantry
