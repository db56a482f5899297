#include "config/sections/clients.h"

#include <fmt/core.h>

#include <map>

#include "config/document/secrets.h"
#include "config/model/rights_json.h"
#include "config/sections/codecs.h"
#include "config/sections/policy_keys.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

std::optional<Grant> read_grant_target(const std::string& target, const Setting& entry) {
  std::optional<Grant> grant = parse_grant_target(target);
  if (grant) {
    grant->declared_in = entry.file_name();
  } else {
    entry.fault_in_key(
        fmt::format(R"(cannot grant on {}; write "tenant/ns", "tenant/*", "tenant/ns/topic" or )"
                    R"("tenant/ns/stem*")",
                    printable(target)));
  }
  return grant;
}

void confine_observer(const Setting& table, Client& client) {
  const auto refuse_if = [&](bool is_given, std::string_view key) {
    if (is_given && table[key])
      table[key].fault(fmt::format("an observer only describes, under cluster names; leave {} out", key));
  };
  refuse_if(client.rights.any(), "rights");
  refuse_if(!client.grants.empty(), "grants");
  refuse_if(client.is_admin, "admin");
  refuse_if(!client.uses_cluster_names, "names");
  client.rights = {};
  client.uses_cluster_names = true;
}

}  // namespace

std::optional<Grant> parse_grant_target(std::string_view target) {
  const size_t second_slash = target.find('/', target.find('/') + 1);
  std::optional<NamespacePattern> spaces = parse_namespace_pattern(target.substr(0, second_slash));
  if (!spaces) return std::nullopt;
  Grant grant{.spaces = std::move(*spaces)};
  if (second_slash == std::string_view::npos) return grant;
  grant.topics = parse_name_pattern(Kind::topic, target.substr(second_slash + 1));
  if (!grant.topics || !grant.spaces.name) return std::nullopt;
  return grant;
}

bool has_full_login(const Client& client) {
  return !client.name.empty() && !client.vertical.empty() && !client.tenant.empty();
}

Client blank_client(const Client& named) {
  return {.name = named.name,
          .vertical = named.vertical,
          .tenant = named.tenant,
          .home = named.tenant + '/' + named.vertical};
}

Client read_client_alone(const Setting& table, const SharedSpec& spec, Namespaces& spaces) {
  const Setting name = table["name"];
  const std::string where = name.is<std::string>() ? "client " + printable(*name.text()) : "a client";
  Client client{
      .vertical = spec.default_vertical, .tenant = spec.default_tenant, .declared_in = table.file_name()};
  client_keys().read(table, where, client, spaces);
  table.require("name", R"("billing")");
  if (!table["home"]) client.home = blank_client(client).home;
  if (client.is_observer) confine_observer(table, client);
  return client;
}

Client read_client(const Setting& table, const SharedSpec& spec, Namespaces& spaces) {
  Client client = read_client_alone(table, spec, spaces);
  if (const std::optional<NamespacePattern> home = parse_namespace_pattern(client.home))
    spaces.add_home(home->tenant, *home->name, table["home"] ? table["home"].place() : table.place());
  return client;
}

void expect_targets(const Setting& grants, Namespaces& spaces) {
  if (!grants.is<Node::Table>()) return;
  for (const Setting& entry : grants.entries()) {
    if (const std::optional<Grant> grant = parse_grant_target(entry.key()))
      spaces.expect(grant->spaces, entry.key_place());
  }
}

std::optional<Grant> read_live_grant(const Setting& table, const std::string& target, Namespaces& spaces) {
  std::optional<Grant> grant = read_grant_target(target, table);
  if (!grant) return std::nullopt;
  grant_keys().read(table, "a grant", *grant, spaces);
  table.require("actions", R"(["consume"])");
  spaces.expect(grant->spaces, table.place());
  return grant;
}

std::string read_part(const Setting& field) {
  const std::optional<std::string> part = field.text();
  if (part && is_valid_part(*part)) return *part;
  if (part) field.fault(fmt::format("{} {} is not valid; use {}", field.key(), printable(*part), part_rule));
  return {};
}

std::string read_home(const Setting& field) {
  const std::optional<std::string> text = field.text();
  if (!text) return {};
  const std::optional<NamespacePattern> home = parse_namespace_pattern(*text);
  if (home && home->name) return *text;
  field.fault(fmt::format(R"(home {} is not a namespace; write "tenant/name", each part {})",
                          printable(*text), part_rule));
  return {};
}

std::vector<std::string> read_aliases(const Setting& list) {
  std::vector<std::string> aliases;
  for (const Setting& item : list.items()) {
    if (std::optional<std::string> alias = item.nonempty_text()) aliases.push_back(std::move(*alias));
  }
  return aliases;
}

std::vector<NamePattern> read_own_ids(const Setting& list) {
  std::vector<NamePattern> patterns;
  for (const Setting& item : list.items()) {
    const std::optional<std::string> text = item.text();
    if (std::optional<NamePattern> pattern = text ? parse_name_pattern(Kind::group, *text) : std::nullopt) {
      patterns.push_back(std::move(*pattern));
    } else if (text) {
      item.fault(fmt::format("{} cannot hold {}; give one whole name, or a stem with one * at its end",
                             list.key(), printable(*text)));
    }
  }
  return patterns;
}

void read_grants(const Setting& table, Client& client, Namespaces& /*spaces*/) {
  for (const Setting& entry : table.entries()) {
    std::optional<Grant> grant = read_grant_target(entry.key(), entry);
    if (!grant) continue;
    grant->rights = read_rights(entry);
    client.grants.push_back(std::move(*grant));
  }
}

Json write_grants(const Client& client) {
  std::map<std::string, Rights> by_target;
  for (const Grant& grant : client.grants) by_target[grant.target()] |= grant.rights;
  return codec::each_value([](Rights rights) { return json_of(rights); })(by_target);
}

void read_tokens(const Setting& list, Client& client, Namespaces& /*spaces*/) {
  for (const Setting& item : list.items()) {
    std::optional<Token> token = read_token(item, has_full_login(client) ? client.login() : "");
    if (token) client.tokens.push_back(std::move(*token));
  }
}

Json count_tokens(const Client& client) {
  return client.tokens.size();
}

std::string export_tokens(const Client& client) {
  return toml_of_tokens(client.tokens);
}

}  // namespace tenantry
