#include "control/policy/policy_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/json_object.h"
#include "config/document/secrets.h"
#include "config/export.h"
#include "config/model/placement.h"
#include "config/model/rights_json.h"
#include "config/sections/namespaces.h"
#include "config/sections/policy_keys.h"
#include "control/state/state.h"
#include "tenancy/principal.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

/// By kind and name. Each gives its keys when asked, so that a large policy is never JSON all at once.
using PolicyObjects = std::map<std::pair<std::string, std::string>, std::function<Json()>>;

std::function<Json()> given(Json keys) {
  return [kept = std::move(keys)] { return kept; };
}

std::string name_token(const Token& token) {
  if (token.issued_live) return "live token " + token.id();
  if (token.source.starts_with(withheld_value)) return "new token in the file";
  return token.source.empty() ? "token in the file" : "token from " + token.source;
}

Json name_tokens(const std::vector<Token>& tokens) {
  Json names = Json::array();
  for (const Token& token : tokens) {
    names.push_back(name_token(token) + (token.label.empty() ? "" : " (" + token.label + ')') +
                    (token.given_expiry ? " until " + to_rfc3339(*token.given_expiry) : ""));
  }
  return names;
}

template <typename Object>
Json all_keys_of(const KeyTable<Object>& keys, const Object& object) {
  Json json = Json::object();
  auto& members = json.get_ref<Json::object_t&>();
  members.reserve(keys.rows().size());
  for (const PolicyKey<Object>& row : keys.rows()) members.emplace_back(row.name, row.codec.write(object));
  return json;
}

void add_teams(const Policy& policy, PolicyObjects& objects) {
  if (policy.teams() == nullptr) return;
  for (const auto& [home, team] : policy.teams()->by_home()) {
    for (const auto& entry : team.acls)
      objects[{"acl", home + ": " + describe(entry.first)}] = given(Json::object());
    for (const auto& [named, credential] : team.credentials)
      objects[{"team user", fmt::format("{} by {}", named.first, mechanism_of(named.second))}] =
          given(Json::object());
    for (const auto& [named, quota] : team.quotas)
      objects[{"team quota", fmt::format("{}: {} of {}", home, quota.key, quota.user)}] =
          given({{"value", quota.value}});
  }
}

/// The result points into `config`.
PolicyObjects objects_of(const Config& config) {
  const Policy& policy = *config.policy;
  const SharedSpec& spec = policy.spec();
  PolicyObjects objects;
  const Json deployment = deployment_tables_of(config);
  for (const auto& kind : deployment.items()) {
    for (const auto& table : kind.value().items()) objects[{kind.key(), table.key()}] = given(table.value());
  }
  for (const Operator& user : config.operators) {
    objects[{"operator", user.name}] = given({{"role", role_names.at(static_cast<size_t>(user.role))},
                                              {"tenant", or_null(user.tenant)},
                                              {"tokens", name_tokens(user.tokens)}});
  }
  objects[{"defaults", ""}] = given(all_keys_of(defaults_keys(), spec));
  objects[{"listing", ""}] = given(all_keys_of(listing_keys(), spec));
  Json unowned;
  for (size_t kind = 0; kind < kind_keys.size(); ++kind)
    unowned[std::string(kind_keys.at(kind))] = spec.unowned.at(kind);
  objects[{"unowned", ""}] = given(std::move(unowned));
  for (const auto& tenant : spec.tenants)
    objects[{"tenant", tenant.first}] = [&tenant] { return all_keys_of(tenant_keys(), tenant.second); };
  for (const Namespace& space : spec.namespaces)
    objects[{"namespace", space.id()}] = [&space] { return all_keys_of(namespace_keys(), space); };
  for (const Client& client : policy.clients()) {
    objects[{"client", client.login()}] = [&client] {
      Json keys = all_keys_of(client_keys(), client);
      keys["tokens"] = name_tokens(client.tokens);
      return keys;
    };
  }
  add_teams(policy, objects);
  return objects;
}

Json changed_keys(const Json& was, const Json& is) {
  Json keys = Json::array();
  const Json none;
  const auto compare = [&](const std::string& key, const Json& from, const Json& to) {
    // The order of a table's members means nothing.
    if (from != to && nlohmann::json(from) != nlohmann::json(to))
      keys.push_back(object_of({"key", "from", "to"}, key, from, to));
  };
  for (const auto& member : was.items()) {
    const auto successor = is.find(member.key());
    compare(member.key(), member.value(), successor != is.end() ? *successor : none);
  }
  for (const auto& member : is.items()) {
    if (!was.contains(member.key())) compare(member.key(), none, member.value());
  }
  return keys;
}

Json rights_beyond(Rights some, Rights others) {
  Rights beyond;
  for (const Action action : all_actions) {
    if (some.has(action) && !others.has(action)) beyond |= Rights{action};
  }
  return json_of(beyond);
}

void add_difference(const std::string& login, const std::string& target, Rights had, Rights has, Json& rows) {
  if (had == has) return;
  rows.push_back(object_of({"login", "target", "gains", "loses"}, login, target, rights_beyond(has, had),
                           rights_beyond(had, has)));
}

Rights open_to_everyone(const Namespace* space) {
  return space != nullptr && space->is_open() ? space->everyone : Rights{};
}

/// A namespace's id, and a topic or a stem in it, or nothing for all of it.
using RightsTarget = std::pair<std::string, std::string>;

void add_targets(const Policy& policy, const Client* client, std::set<RightsTarget>& targets) {
  if (client == nullptr) return;
  targets.emplace(client->home, "");
  for (const Grant& grant : client->grants) {
    for (const Namespace* space : policy.active_namespaces(grant.spaces))
      targets.emplace(space->id(), grant.topics ? grant.topics->written() : "");
  }
}

Rights rights_at(const std::optional<Principal>& principal, const RightsTarget& target) {
  const Namespace* space = principal ? principal->policy().find_namespace(target.first) : nullptr;
  if (space == nullptr) return {};
  return target.second.empty() ? principal->rights_on_all_of(*space)
                               : principal->rights_on(*space, target.second);
}

const Client* find_same(const Policy& policy, const Client& client) {
  const Client* found =
      client.is_team_user ? policy.find_user(client.login()) : policy.find_client(client.login());
  return found != nullptr && found->login() == client.login() ? found : nullptr;
}

std::string find_lost_credential(const Client& was, const Client& is, const Policy& before,
                                 const Policy& after) {
  for (const std::string& login :
       was.is_team_user ? std::vector<std::string>() : logins_of(was, before.spec())) {
    if (after.find_client(login) != &is)
      return fmt::format("the login {} is no longer its own", printable(login));
  }
  const auto is_good = [now = std::chrono::system_clock::now()](const Token* token) {
    return token != nullptr && token->expires.value_or(WallTime::max()) > now;
  };
  for (const Token& token : was.tokens) {
    if (is_good(&token) && !is_good(after.find_token(is, token.digest())))
      return fmt::format("its {} is withdrawn", name_token(token));
  }
  return {};
}

std::string find_loss(const Client& client, const Config& before, const Config& after) {
  const Principal was(before.policy, client);
  if (was.suspension() != nullptr) return {};
  const Client* successor = find_same(*after.policy, client);
  if (successor == nullptr) return "the client is removed";
  const Principal is(after.policy, *successor);
  if (is.suspension() != nullptr) return "its new home is suspended";
  if (!is.keeps_all_of(was)) return "it loses a right, or its names change";
  if (const Teams* teams = before.policy->teams()) {
    for (const auto& [home, acls] : teams->shares_with(client, {})) {
      if (!is.keeps_share_of(was, home)) return fmt::format("it loses what {} shares with it", home);
    }
  }
  for (const ListenerConfig& listener : before.listeners) {
    const std::string* cluster = cluster_for(listener, was.home());
    if (cluster != nullptr && cluster_for(listener, is.home()) != cluster)
      return fmt::format("listener {} no longer serves it from cluster {}", listener.bind.text(), *cluster);
  }
  return find_lost_credential(client, *successor, *before.policy, *after.policy);
}

bool takes_logins_alike(const ListenerConfig& one, const ListenerConfig& other) {
  const auto way_of = [](const ListenerConfig& listener) {
    const bool needs_certificate = listener.tls && !listener.tls->authorities.empty();
    return std::tuple(listener.fixed_client, listener.tls.has_value(),
                      needs_certificate ? listener.tls->login_from : std::vector<CertificateName>());
  };
  return way_of(one) == way_of(other);
}

}  // namespace

Json compare_objects(const Config& before, const Config& after) {
  const PolicyObjects was = objects_of(before);
  const PolicyObjects is = objects_of(after);
  Json rows = Json::array();
  const auto add = [&](const PolicyObjects::key_type& named, const char* change, Json keys) {
    rows.push_back(
        object_of({"kind", "name", "change", "keys"}, named.first, named.second, change, std::move(keys)));
  };
  for (const auto& [named, keys] : was) {
    const auto successor = is.find(named);
    if (successor == is.end()) {
      add(named, "removed", Json::array());
    } else if (Json changed = changed_keys(keys(), successor->second()); !changed.empty()) {
      add(named, "changed", std::move(changed));
    }
  }
  for (const auto& [named, keys] : is) {
    if (was.contains(named)) continue;
    const Json all = keys();
    Json set = Json::object();
    for (const auto& member : all.items()) {
      if (!member.value().empty() && member.value() != false) set[member.key()] = member.value();
    }
    add(named, "added", changed_keys(Json::object(), set));
  }
  return rows;
}

Json compare_rights(const std::shared_ptr<const Policy>& before, const std::shared_ptr<const Policy>& after) {
  Json rows = Json::array();
  std::set<std::string> ids;
  std::map<std::string, std::pair<const Client*, const Client*>> clients;
  for (const Policy* policy : {before.get(), after.get()}) {
    for (const Namespace& space : policy->spec().namespaces) ids.insert(space.id());
  }
  for (const std::string& id : ids)
    add_difference("*", id, open_to_everyone(before->find_namespace(id)),
                   open_to_everyone(after->find_namespace(id)), rows);
  for (const Client& client : before->clients()) clients[client.login()].first = &client;
  for (const Client& client : after->clients()) clients[client.login()].second = &client;
  for (const auto& [login, both] : clients) {
    std::set<RightsTarget> targets;
    add_targets(*before, both.first, targets);
    add_targets(*after, both.second, targets);
    const auto was = both.first != nullptr ? std::optional(Principal(before, *both.first)) : std::nullopt;
    const auto is = both.second != nullptr ? std::optional(Principal(after, *both.second)) : std::nullopt;
    for (const RightsTarget& target : targets) {
      add_difference(login, target.second.empty() ? target.first : target.first + '/' + target.second,
                     rights_at(was, target), rights_at(is, target), rows);
    }
  }
  return rows;
}

Json compare_owners(const Policy& before, const Policy& after, const ExistingNames& existing) {
  Json rows = Json::array();
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const auto owner_in = [&](const Policy& policy) {
        const Namespace* space = policy.owner_of(kind, ClusterNameView(name)).space;
        return space != nullptr ? space->id() : "";
      };
      const std::string from = owner_in(before);
      const std::string to = owner_in(after);
      if (from == to) continue;
      rows.push_back({{"kind", kind_names.at(static_cast<size_t>(kind))},
                      {"cluster_name", name},
                      {"from", or_null(from)},
                      {"to", or_null(to)}});
    }
  }
  return rows;
}

Json find_disconnections(const Config& before, const Config& after) {
  Json rows = Json::array();
  const auto add = [&](const std::string& login, const std::string& reason) {
    if (!reason.empty()) rows.push_back(object_of({"login", "reason"}, login, reason));
  };
  for (size_t index = 0; index < std::min(before.listeners.size(), after.listeners.size()); ++index) {
    if (!takes_logins_alike(before.listeners[index], after.listeners[index]))
      add("*", fmt::format("listener {} takes logins in another way", before.listeners[index].bind.text()));
  }
  for (const OAuthConfig& issuer : before.oauth) {
    const auto is_kept = [&](const OAuthConfig& other) {
      return other.rules == issuer.rules && other.trust == issuer.trust;
    };
    if (std::ranges::none_of(after.oauth, is_kept))
      add("*", fmt::format("issuer {} goes or changes, and its JWTs may give less",
                           printable(issuer.rules.issuer)));
  }
  for (const Client& client : before.policy->clients_and_users())
    add(client.login(), find_loss(client, before, after));
  return rows;
}

}  // namespace tenantry
