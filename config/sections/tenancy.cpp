// Reads namespaces, clients and the tables about them, in an order in which each finds what it names.
#include <fmt/core.h>

#include "config/sections/clients.h"
#include "config/sections/defaults.h"
#include "config/sections/local_names.h"
#include "config/sections/sections.h"
#include "config/sections/team_tables.h"
#include "config/sections/tenants.h"

namespace tenantry {
namespace {

void check_logins(const std::vector<Setting>& tables, const PolicySpec& spec) {
  TextMap<size_t> holders;
  for (size_t index = 0; index < tables.size(); ++index) {
    if (!has_full_login(spec.clients[index])) continue;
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

}  // namespace

PolicySpec read_tenancy(const Documents& documents, const Config& config) {
  PolicySpec spec;
  Namespaces spaces(spec, config.clusters, documents.report());
  if (!config.usage) spaces.note_no_usage();
  read_defaults(documents.single("defaults"), spec, spaces);
  read_unowned(documents.single("unowned"), spec, spaces);
  if (config.state) hide_state_topic(config.state->topic, documents.first("state").key_place(), spec, spaces);
  for (const Setting& table : documents.named("tenant"))
    spec.tenants[table.key()] = read_tenant(table, spaces);
  const std::vector<Setting> declared = documents.named("namespace");
  spaces.reserve(declared.size());
  for (const Setting& table : declared) spaces.declare(table);

  const std::vector<Setting> tables = documents.repeated("client");
  if (tables.empty() && !documents.first("state")) {
    documents.report().fault_of_absence(documents.start(),
                                        "the policy has no client; add [[client]] with a name and tokens");
  }
  spec.clients.reserve(tables.size());
  for (const Setting& table : tables) spec.clients.push_back(read_client(table, spec, spaces));
  check_logins(tables, spec);
  for (size_t index = 0; index < tables.size(); ++index) {
    if (spec.clients[index].is_admin && !documents.first("state"))
      tables[index]["admin"].fault(
          "admin needs [state], which keeps a team's users and ACLs; add that table");
  }
  spec.teams = read_teams(documents);

  // Only now is every home known.
  for (const Setting& table : tables) expect_targets(table["grants"], spaces);
  read_listing(documents.single("listing"), spec, spaces);
  for (const Setting& table : declared) warn_of_idle_aliases(table["topic_aliases"], spaces);
  spec.namespaces = std::move(spaces).finish();
  return spec;
}

}  // namespace tenantry
