#include "config/sections/team_tables.h"

#include <fmt/core.h>

#include <stdexcept>

#include "config/document/toml_text.h"
#include "config/sections/namespaces.h"
#include "tenancy/name_syntax.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

template <typename Add>
void read_entries(const Setting& list, std::string_view what, Words keys, Add add) {
  for (const Setting& item : list.items()) {
    if (!item.is_table_of(what, keys)) continue;
    Json object = Json::object();
    for (const Setting& member : item.entries()) object[member.key()] = member.text().value_or("");
    try {
      add(object);
    } catch (const std::invalid_argument& fault) {
      item.fault(fmt::format("{} is faulty: {}", what, fault.what()));
    }
  }
}

Team read_team(const Setting& table) {
  Team team;
  const std::string& home = table.key();
  read_entries(table["acls"], "an ACL",
               {"principal", "host", "resource", "pattern", "name", "operation", "permission"},
               [&](const Json& object) { team.acls.insert_or_assign(acl_from(object), true); });
  read_entries(table["users"], "a user",
               {"user", "mechanism", "iterations", "salt", "stored_key", "server_key"},
               [&](const Json& object) {
                 const ScramCredential credential = credential_from(object);
                 if (!is_valid_part(user_name_in(home, credential.user)))
                   throw std::invalid_argument(fmt::format("its name must be {}", part_rule));
                 team.credentials.insert_or_assign({user_login_in(home, credential.user), credential.hash},
                                                   credential);
               });
  read_entries(table["quotas"], "a quota", {"user", "key", "value"}, [&](const Json& object) {
    const ClientQuota quota = client_quota_from(object);
    team.quotas.insert_or_assign({quota.user, quota.key}, quota);
  });
  return team;
}

template <typename Map, typename Pick>
std::string list_of(std::string_view key, const Map& entries, Pick pick) {
  std::string lines;
  for (const auto& entry : entries) lines += fmt::format("  {},\n", toml_value(json_of(pick(entry))));
  return lines.empty() ? "" : fmt::format("{} = [\n{}]\n", key, lines);
}

}  // namespace

std::shared_ptr<const Teams> read_teams(const Documents& documents) {
  TeamsByHome teams;
  for (const Setting& table : documents.named("team")) {
    const std::optional<NamespacePattern> home = parse_namespace_pattern(table.key());
    if (!home || !home->name) {
      table.fault_in_key(
          fmt::format(R"({} is not a namespace; write [team."tenant/name"])", printable(table.key())));
    } else if (table.is_table_of("team " + printable(table.key()), {"acls", "users", "quotas"})) {
      teams.insert_or_assign(table.key(), read_team(table));
    }
  }
  return teams.empty() ? nullptr : std::make_shared<const Teams>(Teams(), std::move(teams));
}

std::string export_teams(const Policy& policy) {
  std::string text;
  if (policy.teams() == nullptr) return text;
  const auto value = [](const auto& entry) { return entry.second; };
  for (const auto& [home, team] : policy.teams()->by_home()) {
    text += fmt::format("\n[team.{}]\n", toml_text(home)) + list_of("users", team.credentials, value) +
            list_of("acls", team.acls, [](const auto& entry) { return entry.first; }) +
            list_of("quotas", team.quotas, value);
  }
  return text;
}

}  // namespace tenantry
