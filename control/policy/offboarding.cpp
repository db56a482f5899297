#include "control/policy/offboarding.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/policy_keys.h"
#include "control/policy/tenant_limits.h"
#include "control/state/token_times.h"
#include "control/teams/team_draft.h"
#include "http/api_error.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

/// For a namespace's id, a grant's target or a holder.
bool lies_in(std::string_view path, const std::string& tenant) {
  return tenant_in(path) == tenant;
}

TeamsByHome teams_in(const Policy& policy) {
  return policy.teams() != nullptr ? policy.teams()->by_home() : TeamsByHome();
}

/// Whether an ACL of another tenant's home is for one of this tenant's clients.
bool names_client_of(const Acl& acl, const std::string& tenant, const Policy& policy) {
  if (!acl.principal.starts_with(user_type)) return false;
  const std::string user = acl.principal.substr(user_type.size());
  if (is_guest(acl.principal)) return lies_in(user, tenant);
  const Client* client = policy.find_client(user);
  return client != nullptr && client->tenant == tenant && client->login() == user;
}

std::string name_grant(const Client& client, const Grant& grant) {
  return fmt::format("{} on {}", client.login(), grant.target());
}

void add_clients(const Policy& policy, const std::string& tenant, std::string_view reader, Json& holdings) {
  for (const Client& client : policy.clients_and_users()) {
    const bool is_own = client.tenant == tenant;
    for (const Grant& grant : client.grants) {
      if (is_own) {
        holdings["grants_held"].push_back(name_grant(client, grant));
      } else if (grant.spaces.tenant == tenant) {
        holdings["grants_given"].push_back(
            reader.empty() ? name_grant(client, grant) : "a client of another tenant on " + grant.target());
      }
    }
    if (!is_own) continue;
    holdings["clients"].push_back(client.login());
    for (const Token& token : client.tokens)
      holdings["tokens"].push_back(fmt::format("{} of {}", id_of(client, token), client.login()));
  }
}

void erase_live_clients(Draft& draft, const std::string& tenant) {
  const LiveObjects& overlay = *draft.before().state->overlay;
  for (const auto& [name, object] : overlay.tokens) {
    if (lies_in(name.first, tenant)) erase_token(draft, name.first, name.second);
  }
  for (const auto& [name, object] : overlay.grants) {
    if (lies_in(name.first, tenant) || lies_in(name.second, tenant))
      draft.erase(key::grant(name.first, name.second));
  }
  // By their records, since one that is left out for a fault is not in the policy.
  for (const auto& [login, object] : overlay.clients) {
    if (login.ends_with('-' + tenant) && Json::parse(object).value("tenant", Json()) == tenant)
      draft.erase(key::client(login));
  }
}

void erase_acls(Draft& draft, const std::string& tenant) {
  const Policy& policy = draft.before().policy();
  for (const auto& [home, before] : teams_in(policy)) {
    Team team = lies_in(home, tenant) ? Team{} : before;
    for (const auto& entry : before.acls) {
      if (names_client_of(entry.first, tenant, policy)) team.acls.erase(entry.first);
    }
    put_team(draft, home, std::move(team));
  }
}

}  // namespace

Json holdings_of(const EffectiveConfig& effective, const std::string& tenant, std::string_view reader) {
  const Policy& policy = effective.policy();
  Json holdings;
  for (const char* key :
       {"namespaces", "clients", "tokens", "grants_held", "grants_given", "acls", "ontologies"})
    holdings[key] = Json::array();
  for (const Namespace& space : policy.spec().namespaces) {
    if (space.tenant != tenant) continue;
    holdings["namespaces"].push_back(space.id());
    for (const Ontology& ontology : space.ontologies)
      holdings["ontologies"].push_back(space.id() + '/' + ontology.name);
  }
  add_clients(policy, tenant, reader, holdings);
  for (const auto& [home, team] : teams_in(policy)) {
    for (const auto& entry : team.acls) {
      if (lies_in(home, tenant) || (reader.empty() && names_client_of(entry.first, tenant, policy)))
        holdings["acls"].push_back(fmt::format("in {}, {}", home, describe(entry.first)));
    }
  }
  return holdings;
}

void require_removable(const EffectiveConfig& effective, const std::string& tenant, bool purges) {
  std::vector<std::string> filed;
  std::vector<std::string> residents;
  const Policy& files = *effective.files->policy;
  if (const auto table = files.spec().tenants.find(tenant); table != files.spec().tenants.end())
    filed.push_back(fmt::format("tenant {} in {}", tenant, table->second.declared_in));
  for (const auto& [home, team] : teams_in(files)) {
    if (lies_in(home, tenant)) filed.push_back("the team of " + home);
  }
  for (const Namespace& space : effective.declared->spec().namespaces) {
    if (space.tenant != tenant) continue;
    if (!space.declared_in.empty())
      filed.push_back(fmt::format("namespace {} in {}", space.id(), space.declared_in));
    if (purges && space.prefix.empty()) {
      throw ApiError(
          Status::conflict,
          fmt::format("namespace {} has no prefix, so it holds every name that no other claims; delete "
                      "its topics one by one, and leave `--purge` out",
                      space.id()));
    }
  }
  for (const Client& client : effective.declared->clients()) {
    if (client.tenant != tenant && lies_in(client.home, tenant)) residents.push_back(client.login());
    if (client.tenant == tenant && !client.declared_in.empty())
      filed.push_back(fmt::format("client {} in {}", client.login(), client.declared_in));
  }
  if (!filed.empty()) {
    throw ApiError(
        Status::conflict,
        fmt::format("the policy files declare {}; take that out of them, and then run this again, which "
                    "will still find the tenant's topics",
                    some_of(filed)));
  }
  if (!residents.empty()) {
    throw ApiError(
        Status::conflict,
        fmt::format("clients of other tenants are at home in tenant {}; delete or move them first: {}",
                    tenant, some_of(residents)));
  }
}

void end_access(Draft& draft, const std::string& tenant) {
  const Policy& policy = *draft.before().declared;
  const LiveObjects& overlay = *draft.before().state->overlay;
  erase_live_clients(draft, tenant);
  erase_acls(draft, tenant);
  // A home that exists only for its clients would go with them.
  for (const Client& client : policy.clients()) {
    if (client.tenant == tenant && !lies_in(client.home, tenant) &&
        draft.before().files->policy->find_namespace(client.home) == nullptr &&
        !draft.state().overlay->namespaces.contains(client.home))
      draft.put(key::space(client.home), "{}");
  }
  for (const Namespace& space : policy.spec().namespaces) {
    if (space.tenant != tenant) continue;
    note_deactivation(draft, space.id(), false);
    const std::string* record = overlay.namespaces.get(space.id());
    if (record != nullptr && !space.active) continue;
    Json keys = Json::parse(record != nullptr ? *record : "{}");
    keys["active"] = false;
    draft.put(key::space(space.id()), text_of(keys));
  }
}

void erase_tenant(Draft& draft, const std::string& tenant) {
  erase_references(draft, [&](const std::string& target) { return lies_in(target, tenant); });
  const std::shared_ptr<const LiveObjects> overlay = draft.state().overlay;
  for (const auto& [id, object] : overlay->namespaces) {
    if (lies_in(id, tenant)) draft.erase(key::space(id));
  }
  for (const auto& [record, restriction] : overlay->restrictions) {
    if (restriction.tenant == tenant) draft.erase(record);
  }
  if (overlay->tenants.contains(tenant)) draft.erase(key::tenant(tenant));
}

void erase_references(Draft& draft, const std::function<bool(const std::string&)>& dangles) {
  const std::shared_ptr<const LiveObjects> overlay = draft.state().overlay;
  for (const auto& [name, object] : overlay->grants) {
    if (dangles(name.second)) draft.erase(key::grant(name.first, name.second));
  }
  for (const auto& [id, object] : overlay->ontologies) {
    if (dangles(id)) draft.erase(key::ontology(id));
  }
  if (!overlay->listing) return;
  const SharedSpec& spec = draft.before().declared->spec();
  std::vector<std::string> listed;
  std::ranges::transform(spec.listing, std::back_inserter(listed), &NamespacePattern::written);
  if (std::erase_if(listed, dangles) == 0) return;
  Json listing = listing_keys().to_json(spec);
  listing["namespaces"] = listed;
  draft.put(key::listing(), text_of(listing));
}

}  // namespace tenantry
