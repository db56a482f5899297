// [[client]], [defaults], [listing] and [unowned]: who logs in, and what each may reach.
#include "config/sections/clients.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/document/secrets.h"
#include "config/sections/local_names.h"
#include "config/sections/ontologies.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

bool has_login(const Client& client) {
  return !client.name.empty() && !client.vertical.empty() && !client.tenant.empty();
}

void read_home(const Setting& table, Client& client, Namespaces& spaces) {
  const Setting field = table["home"];
  NamespacePattern home{client.tenant, client.vertical};
  if (const std::optional<std::string> text = field.text()) {
    const std::optional<NamespacePattern> given = parse_namespace_pattern(*text);
    if (!given || !given->name) {
      field.fault(fmt::format(R"(home {} is not a namespace; write "tenant/name", each part {})",
                              printable(*text), part_rule));
      return;
    }
    home = *given;
  }
  if (home.tenant.empty() || home.name->empty()) return;
  client.home = home.tenant + '/' + *home.name;
  spaces.add_home(home.tenant, *home.name, field ? field.place() : table.place());
}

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

void check_logins(const std::vector<Setting>& tables, const PolicySpec& spec) {
  TextMap<size_t> holders;
  for (size_t index = 0; index < tables.size(); ++index) {
    if (!has_login(spec.clients[index])) continue;
    for (const std::string& login : logins_of(spec.clients[index], spec)) {
      const size_t holder = holders.emplace(login, index).first->second;
      if (holder == index) continue;
      Place place = tables[index]["name"].place();
      for (const Setting& alias : tables[index]["aliases"].items()) {
        if (alias.is<std::string>() && alias.text() == login) place = alias.place();
      }
      tables[index].report().fault(
          place,
          fmt::format("the login {} already belongs to client {} ({}); rename one of them", printable(login),
                      printable(spec.clients[holder].name), tables[holder]["name"].place().seen_from(place)));
      break;
    }
  }
}

void read_defaults(const Setting& table, const std::vector<ClusterConfig>& clusters, PolicySpec& spec) {
  table.is_table_of("[defaults]", {"tenant", "vertical", "clusters", "ontology_prefixes"});
  spec.default_tenant = read_part(table["tenant"], spec.default_tenant);
  spec.default_vertical = read_part(table["vertical"], spec.default_vertical);
  spec.default_clusters = read_cluster_names(table["clusters"], clusters);
  if (clusters.size() == 1) spec.default_clusters = {clusters.front().name};
  spec.ontology_prefixes = read_ontology_prefixes(table["ontology_prefixes"]);
}

void read_unowned(const Setting& table, PolicySpec& spec, Namespaces& spaces) {
  table.is_table_of("[unowned]", {kind_keys[0], kind_keys[1], kind_keys[2]});
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    for (const Setting& item : table[kind_keys.at(index)].items()) {
      std::optional<std::string> name = item.text();
      if (!name) continue;
      if (kind == Kind::topic && !is_valid_topic(*name)) {
        item.fault(fmt::format("{} is not a topic's name; give one whole name of A-Z a-z 0-9 . _ -",
                               printable(*name)));
        continue;
      }
      spaces.add_unowned(kind, *name, item.place());
      spec.unowned.at(index).push_back(std::move(*name));
    }
  }
}

void hide_state_topic(const std::string& topic, const Place& place, PolicySpec& spec, Namespaces& spaces) {
  std::vector<std::string>& unowned = spec.unowned.at(static_cast<size_t>(Kind::topic));
  if (is_reserved(Kind::topic, topic) || std::ranges::find(unowned, topic) != unowned.end()) return;
  spaces.add_unowned(Kind::topic, topic, place);
  unowned.push_back(topic);
}

}  // namespace

std::string read_part(const Setting& field, std::string_view fallback) {
  if (!field) return std::string(fallback);
  const std::optional<std::string> part = field.text();
  if (part && is_valid_part(*part)) return *part;
  if (part) field.fault(fmt::format("{} {} is not valid; use {}", field.key(), printable(*part), part_rule));
  return {};
}

Client read_client(const Setting& table, const PolicySpec& spec, Namespaces& spaces) {
  const Setting name = table["name"];
  const std::string where = name.is<std::string>() ? "client " + printable(*name.text()) : "a client";
  if (table.is_live()) {
    table.is_table_of(where, {"name", "vertical", "tenant", "rights", "aliases", "home", "names"});
  } else {
    table.is_table_of(
        where, {"name", "vertical", "tenant", "tokens", "rights", "grants", "aliases", "home", "names"});
  }
  Client client{.declared_in = table.file_name()};
  client.name = read_part(table.require("name", R"("billing")"), "");
  client.vertical = read_part(table["vertical"], spec.default_vertical);
  client.tenant = read_part(table["tenant"], spec.default_tenant);
  read_home(table, client, spaces);
  for (const Setting& item : table["aliases"].items()) {
    if (std::optional<std::string> alias = item.nonempty_text()) client.aliases.push_back(std::move(*alias));
  }
  for (const Setting& item : table["tokens"].items()) {
    std::optional<Token> token = read_token(item, has_login(client) ? client.login() : "");
    if (token) client.tokens.push_back(std::move(*token));
  }
  if (table["rights"]) client.rights = read_rights(table["rights"]);
  constexpr std::array<std::string_view, 2> spellings{"local", "cluster"};
  client.uses_cluster_names = table["names"].choice(spellings) == "cluster";
  return client;
}

std::optional<Grant> read_grant(const Setting& entry, Namespaces& spaces) {
  std::optional<Grant> grant = parse_grant_target(entry.key());
  if (!grant) {
    entry.fault_in_key(
        fmt::format(R"(cannot grant on {}; write "tenant/ns", "tenant/*", "tenant/ns/topic" or )"
                    R"("tenant/ns/stem*")",
                    printable(entry.key())));
    return std::nullopt;
  }
  spaces.expect(grant->spaces, entry.key_place());
  grant->rights = read_rights(entry);
  grant->declared_in = entry.file_name();
  return grant;
}

void read_listing(const Setting& table, PolicySpec& spec, Namespaces& spaces) {
  table.is_table_of("[listing]", {"namespaces", "granted"});
  spec.list_granted = table["granted"].boolean().value_or(false);
  for (const Setting& item : table["namespaces"].items()) {
    for (const std::string& text : item.comma_separated()) {
      if (std::optional<NamespacePattern> pattern = parse_namespace_pattern(text)) {
        spaces.expect(*pattern, item.place());
        spec.listing.push_back(std::move(*pattern));
      } else {
        item.fault(fmt::format(R"(cannot list {}; write "tenant/ns" or "tenant/*")", printable(text)));
      }
    }
  }
}

PolicySpec read_tenancy(const Documents& documents, const Config& config) {
  PolicySpec spec;
  read_defaults(documents.single("defaults"), config.clusters, spec);

  Namespaces spaces(spec, config.clusters, documents.report());
  read_unowned(documents.single("unowned"), spec, spaces);
  if (config.state) hide_state_topic(config.state->topic, documents.first("state").key_place(), spec, spaces);
  const std::vector<Setting> declared = documents.named("namespace");
  for (const Setting& table : declared) spaces.declare(table);

  const std::vector<Setting> tables = documents.repeated("client");
  if (tables.empty() && !documents.first("state")) {
    documents.report().fault_of_absence(documents.start(),
                                        "the policy has no client; add [[client]] with a name and tokens");
  }
  spec.clients.reserve(tables.size());
  for (const Setting& table : tables) spec.clients.push_back(read_client(table, spec, spaces));
  check_logins(tables, spec);

  // Only now is every home known.
  for (size_t index = 0; index < tables.size(); ++index) {
    for (const Setting& entry : tables[index]["grants"].entries()) {
      if (std::optional<Grant> grant = read_grant(entry, spaces))
        spec.clients[index].grants.push_back(std::move(*grant));
    }
  }
  read_listing(documents.single("listing"), spec, spaces);
  for (const Setting& table : declared) warn_of_idle_aliases(table["topic_aliases"], spaces);
  spec.namespaces = std::move(spaces).finish();
  return spec;
}

}  // namespace tenantry
