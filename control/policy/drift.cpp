#include "control/policy/drift.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/policy_keys.h"
#include "control/teams/team_draft.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

const Client* filed_client(const Policy& files, const std::string& holder) {
  const Client* client = files.find_client(login_in(holder));
  return client != nullptr && holder_of(*client) == holder ? client : nullptr;
}

bool files_grant(const Policy& files, const Overlay::Pair& name, const std::string& object) {
  const Client* client = filed_client(files, name.first);
  return client != nullptr && std::ranges::any_of(client->grants, [&](const Grant& grant) {
           return grant.target() == name.second && grant_keys().only_revokes(grant, Json::parse(object));
         });
}

void add_clients(const Policy& files, const LiveObjects& overlay, std::vector<Drift>& found) {
  for (const auto& [login, object] : overlay.clients) {
    const Json tenant = Json::parse(object).value("tenant", Json());
    const Client* filed = files.find_client(login);
    if (filed == nullptr || filed->login() != login)
      found.push_back({"client", login, tenant.is_string() ? tenant.get<std::string>() : "", object});
  }
  for (const auto& [name, object] : overlay.grants) {
    if (!files_grant(files, name, object))
      found.push_back({"grant", login_in(name.first) + " on " + name.second, tenant_in(name.first), object});
  }
  for (const auto& [name, object] : overlay.tokens) {
    const Client* client = filed_client(files, name.first);
    if (client != nullptr && std::ranges::count(client->tokens, name.second, &Token::id) > 0) continue;
    Json keys = Json::parse(object);
    keys.erase("verifier");
    found.push_back(
        {"token", name.second + " of " + login_in(name.first), tenant_in(name.first), text_of(keys)});
  }
}

void add_namespaces(const Policy& files, const LiveObjects& overlay, std::vector<Drift>& found) {
  for (const auto& [id, object] : overlay.namespaces) {
    const Namespace* filed = files.find_namespace(id);
    if (filed == nullptr || (filed->declared_in.empty() && object != "{}"))
      found.push_back({"namespace", id, tenant_in(id), object});
  }
  for (const auto& [id, object] : overlay.ontologies) {
    const size_t slash = id.rfind('/');
    const Namespace* filed = files.find_namespace(id.substr(0, slash));
    if (filed != nullptr && std::ranges::count(filed->ontologies, id.substr(slash + 1), &Ontology::name) > 0)
      continue;
    Json keys = Json::parse(object);
    if (keys.contains("schema_json")) keys["schema_json"] = "...";
    found.push_back({"ontology", id, tenant_in(id), text_of(keys)});
  }
  for (const auto& [home, team] : overlay.teams) {
    const Team* filed = files.teams() != nullptr ? files.teams()->by_home().get(home) : nullptr;
    for (std::string& line : describe_changes(filed != nullptr ? *filed : Team{}, team))
      found.push_back({"team", home, tenant_in(home), std::move(line)});
  }
}

void add_overrides(const EffectiveConfig& effective, std::vector<Drift>& found) {
  const SharedSpec& filed = effective.files->policy->spec();
  const LiveObjects& overlay = *effective.state->overlay;
  const auto add_if_changed = [&](const char* kind, const KeyTable<SharedSpec>& keys, const auto& object) {
    if (object && keys.to_json(filed) != keys.to_json(effective.declared->spec()))
      found.push_back({kind, "", "", *object});
  };
  add_if_changed("defaults", defaults_keys(), overlay.defaults);
  add_if_changed("listing", listing_keys(), overlay.listing);
  for (const auto& [name, object] : overlay.tenants) {
    if (!filed.tenants.contains(name)) found.push_back({"tenant", name, name, object});
  }
  for (const auto& [record, one] : overlay.restrictions) {
    const std::string by = one.by_tenant ? "by the tenant" : "by the platform";
    found.push_back({one.is_suspension() ? "suspension" : "throttle", one.target, one.tenant,
                     one.is_suspension() ? by : fmt::format("{}={} {}", one.key, one.value, by)});
  }
  for (const EffectiveConfig::Pin& pin : *effective.pins) {
    const std::string_view kind = kind_names.at(static_cast<size_t>(pin.kind));
    found.push_back({pin.space.empty() ? "unowned" : "pin", pin.cluster_name, tenant_in(pin.space),
                     pin.space.empty()
                         ? fmt::format("the {} is nobody's, whatever the prefixes say", kind)
                         : fmt::format("its record keeps it as {}/{}", pin.space, pin.local_name)});
  }
}

}  // namespace

std::vector<Drift> find_drift(const EffectiveConfig& effective) {
  std::vector<Drift> found;
  add_namespaces(*effective.files->policy, *effective.state->overlay, found);
  add_clients(*effective.files->policy, *effective.state->overlay, found);
  add_overrides(effective, found);
  return found;
}

}  // namespace tenantry
