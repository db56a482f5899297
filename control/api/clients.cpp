// Routes for clients.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "config/sections/clients.h"
#include "config/sections/limit_values.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"
#include "control/inspect/connection_settings.h"
#include "control/inspect/limit_view.h"
#include "control/policy/tenant_bounds.h"
#include "control/state/token_times.h"
#include "control/teams/team_draft.h"
#include "tenancy/name_syntax.h"
#include "tenancy/teams.h"

namespace tenantry::api {
namespace {

Json describe(const Call& call, const Client& client) {
  Json grants = Json::array();
  for (const Grant& grant : client.grants) grants.push_back(describe_grant(client, grant));
  Json reply = client_keys().to_json(client, {{"login", client.login()}});
  reply["grants"] = std::move(grants);
  reply["tokens"] = client.tokens.size();
  reply["declared_in"] = or_null(client.declared_in);
  reply["made_by_team"] = client.is_team_user;
  const Policy& policy = call.policy();
  if (client.is_team_user) reply["quota"] = write_quota(policy.teams()->quota_of(client));
  reply.update(limits_of_client(policy, client, *policy.find_namespace(client.home), call.who.tenant));
  return reply;
}

void put_client(const Call& call, Draft& draft, const Client& client, const Json& keys) {
  const EffectiveConfig& before = draft.before();
  const std::string record = client_keys().to_record(keys, blank_client(client));
  if (call.is_tenant_scoped())
    check_client_request(call.who.tenant, *before.files, *before.declared, client.login(), record);
  draft.put(key::client(client.login()), record);
}

void erase_tokens_and_grants(Draft& draft, const std::string& holder) {
  for (const auto& [id, object] : held_by(holder, draft.state().overlay->tokens))
    erase_token(draft, holder, id);
  for (const auto& [target, object] : held_by(holder, draft.state().overlay->grants))
    draft.erase(key::grant(holder, target));
}

/// Under any tenant with which the login could end.
void erase_leftovers(Draft& draft, const std::string& login) {
  for (size_t dash = login.find('-'); dash != std::string::npos; dash = login.find('-', dash + 1))
    erase_tokens_and_grants(draft, login.substr(dash + 1) + '/' + login);
}

void erase_passwords(Draft& draft, const std::string& home, const std::string& login) {
  Team team = team_before(draft, home);
  for (const Hash hash : {Hash::sha256, Hash::sha512}) team.credentials.erase({login, hash});
  put_team(draft, home, std::move(team));
}

/// A home that exists for one client alone would go with it, and the clusters would have to be asked about
/// that. So it is declared first, and dropped afterwards unless anything would be lost.
void change_and_keep_home(Call& call, const std::string& login, const StateStore::Edit& edit) {
  std::string kept;
  call.change_policy([&](Draft& draft) {
    kept.clear();
    edit(draft);
    const Policy& before = *draft.before().declared;
    const Client* client = before.find_client(login);
    if (client == nullptr || !before.find_namespace(client->home)->declared_in.empty() ||
        draft.state().overlay->namespaces.contains(client->home) ||
        draft.outcome(draft.before().files, draft.before()).declared->find_namespace(client->home) != nullptr)
      return;
    kept = client->home;
    draft.put(key::space(kept), "{}");
  });
  if (kept.empty()) return;
  try {
    call.change_policy([&](Draft& draft) {
      // A team's users and ACLs would go with their namespace.
      if (draft.state().overlay->teams.contains(kept)) return;
      const auto& spaces = draft.state().overlay->namespaces;
      if (spaces.contains(kept) && spaces.at(kept) == "{}") draft.erase(key::space(kept));
    });
  } catch (const std::runtime_error& error) {
    spdlog::info("namespace {} has no client left, and stays: {}", kept, error.what());
  }
}

/// A home that is mistyped becomes a namespace, so the reply says when one was made.
Json describe_changed(const Call& call, const std::string& login, const Policy& before) {
  const Client& client = call.client_in(call.policy(), login);
  Json reply = describe(call, client);
  if (before.find_namespace(client.home) == nullptr) reply["made_home"] = true;
  return reply;
}

std::string part_in_body(const Call& call, const char* key, const std::string& otherwise) {
  std::string part = call.text_in_body(key).value_or(otherwise);
  if (!is_valid_part(part))
    bad_request(fmt::format("{} {} is not valid; use {}", key, printable(part), part_rule));
  return part;
}

}  // namespace

Json list_clients(Call& call) {
  std::vector<Row> rows;
  for (const Client& client : call.policy().clients_and_users()) {
    if (!call.sees_tenant(client.tenant)) continue;
    rows.push_back({client.login(), [&] { return describe(call, client); },
                    fmt::format("{}\n{}", client.login(), fmt::join(client.aliases, "\n"))});
  }
  return call.page(std::move(rows));
}

Json show_client(Call& call) {
  return describe(call, call.client_in(call.policy(), call.arguments[0]));
}

Json connection_settings_of(const Call& call, const Client& client) {
  Json all = Json::array();
  ptrdiff_t general = 0;
  for (const ListenerConfig& listener : call.effective->files->listeners) {
    const std::string* cluster = cluster_for_client(listener, call.policy(), client);
    if (cluster == nullptr) continue;
    const std::shared_ptr<const ClusterView> view = call.data_plane.brokers_of(*cluster).view();
    Json settings = connection_settings(listener, view.get(), call.policy(), client);
    // Tools that take the first must get one that serves consumers too.
    all.insert(listener.placement == Placement::failover ? all.end() : all.begin() + general++,
               std::move(settings));
  }
  return all;
}

Json show_connection_settings(Call& call) {
  const Client& client = call.client_in(call.policy(), call.arguments[0]);
  return {{"login", client.login()}, {"connections", connection_settings_of(call, client)}};
}

Json create_client(Call& call) {
  call.allow_only({"grants"}, client_keys().names_without(only_in_files));
  const SharedSpec& spec = call.policy().spec();
  const Client client{.name = part_in_body(call, "name", call.required_text("name")),
                      .vertical = part_in_body(call, "vertical", spec.default_vertical),
                      .tenant = part_in_body(
                          call, "tenant", call.is_tenant_scoped() ? call.who.tenant : spec.default_tenant)};
  const std::string login = client.login();
  call.require_access_to(client.tenant);
  Json keys = patched("{}", body_with_limits(call));
  const Json grants = keys.value("grants", Json::object());
  if (!grants.is_object()) bad_request(R"("grants" must be an object from target to actions)");
  keys.erase("grants");
  keys["vertical"] = client.vertical;
  keys["tenant"] = client.tenant;
  const std::shared_ptr<const EffectiveConfig> before = call.effective;
  call.change_policy([&](Draft& draft) {
    if (const Client* existing = draft.before().declared->find_client(login)) {
      if (call.sees_tenant(existing->tenant))
        require_live(existing->declared_in, "client " + existing->login(), existing->tenant);
      throw ApiError(Status::conflict, fmt::format("the login {} already exists", login), {existing->tenant});
    }
    // What was left of an earlier client of this name does not pass to the new one.
    erase_tokens_and_grants(draft, holder_of(client));
    if (const Client* user = draft.before().policy().find_user(login)) {
      if (!call.sees_tenant(user->tenant))
        throw ApiError(Status::conflict, fmt::format("the login {} already exists", login), {user->tenant});
      erase_passwords(draft, user->home, login);
    }
    put_client(call, draft, client, keys);
    for (const auto& grant : grants.items())
      put_grant(call, draft, client, grant.key(), {{"actions", grant.value()}});
  });
  return describe_changed(call, login, before->policy());
}

Json change_client(Call& call) {
  call.allow_only({}, client_keys().names_without(only_in_files | names_object));
  const std::shared_ptr<const EffectiveConfig> before = call.effective;
  std::string login;
  change_and_keep_home(call, call.arguments[0], [&](Draft& draft) {
    const Client& client = call.client_to_change(draft, call.arguments[0]);
    login = client.login();
    require_live(client.declared_in, "client " + login, client.tenant);
    put_client(call, draft, client,
               patched(draft.state().overlay->clients.at(login), body_with_limits(call)));
  });
  return describe_changed(call, login, before->policy());
}

Json delete_client(Call& call) {
  std::string login = call.arguments[0];
  change_and_keep_home(call, call.arguments[0], [&](Draft& draft) {
    if (const Client* user = draft.before().policy().find_user(login);
        user != nullptr && call.sees_tenant(user->tenant))
      return erase_passwords(draft, user->home, login);
    // A client that a file has dropped, or that is left out for a fault, may have left records behind.
    if (!call.is_tenant_scoped() && draft.before().declared->find_client(login) == nullptr) {
      erase_leftovers(draft, login);
      if (draft.state().overlay->clients.contains(login)) return draft.erase(key::client(login));
      if (!draft.records().empty()) return;
    }
    const Client& client = call.client_to_change(draft, call.arguments[0]);
    login = client.login();
    require_live(client.declared_in, "client " + login, client.tenant);
    erase_tokens_and_grants(draft, holder_of(client));
    end_restrictions(call, draft, client.tenant, login);
    draft.erase(key::client(login));
  });
  return {{"login", login}};
}

}  // namespace tenantry::api
