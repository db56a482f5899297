// Routes for grants.
#include <fmt/core.h>

#include <algorithm>

#include "config/model/rights_json.h"
#include "config/sections/clients.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"
#include "control/inspect/right_sources.h"

namespace tenantry::api {
namespace {

const Grant* find_grant(const Client& client, const std::string& target, bool live) {
  const auto found = std::ranges::find_if(client.grants, [&](const Grant& grant) {
    return grant.target() == target && grant.declared_in.empty() == live;
  });
  return found == client.grants.end() ? nullptr : &*found;
}

Json write_grant(Call& call, bool adds) {
  call.allow_only({"login", "target"}, grant_keys().names_without(only_in_files));
  const std::string login = call.required_text("login");
  const std::string target = call.required_text("target");
  call.change_policy([&](Draft& draft) {
    const Client& client = call.client_to_change(draft, login);
    Json keys = patched(text_of(call.body), {{"login", nullptr}, {"target", nullptr}});
    Json& actions = keys["actions"];
    const Grant* earlier = find_grant(client, target, true);
    if (const Grant* declared = find_grant(client, target, false);
        !adds && earlier == nullptr && declared != nullptr) {
      require_live(declared->declared_in, "this grant", client.tenant);
    }
    if (adds && earlier != nullptr && actions.is_array() && !actions.empty()) {
      for (const Json& action : json_of(earlier->rights)) {
        if (std::find(actions.begin(), actions.end(), action) == actions.end()) actions.push_back(action);
      }
    }
    put_grant(call, draft, client, target, keys);
  });
  const Client& client = call.client_in(call.policy(), login);
  const Grant* grant = find_grant(client, target, true);
  if (grant == nullptr)
    throw ApiError(Status::conflict, "the grant has a fault, which the log names", {client.tenant});
  return describe_grant(client, *grant);
}

}  // namespace

Json describe_grant(const Client& client, const Grant& grant) {
  Json reply = grant_keys().to_json(grant, {{"login", client.login()}, {"target", grant.target()}});
  reply["declared_in"] = or_null(grant.declared_in);
  return reply;
}

void put_grant(const Call& call, Draft& draft, const Client& client, const std::string& target,
               const Json& keys) {
  call.require_access_to(target);
  const Json actions = keys.value("actions", Json());
  if (!actions.is_array() || actions.empty()) {
    bad_request(R"(a grant's "actions" must be a list with some of produce, consume and manage)");
  }
  draft.put(key::grant(holder_of(client), target), text_of(keys));
}

Json list_grants(Call& call) {
  const std::optional<std::string> login = call.parameter("login");
  const Client* only = login ? &call.client_in(call.policy(), *login) : nullptr;
  std::vector<Row> rows;
  for (const Client& client : call.policy().clients()) {
    if (!call.sees_tenant(client.tenant) || (only != nullptr && only != &client)) continue;
    for (const Grant& grant : client.grants) {
      rows.push_back(
          {fmt::format("{} {}{}", client.login(), grant.target(), grant.declared_in.empty() ? " " : ""),
           [&] { return describe_grant(client, grant); }});
    }
  }
  return call.page(std::move(rows));
}

Json add_grant(Call& call) {
  return write_grant(call, true);
}

Json set_grant(Call& call) {
  return write_grant(call, false);
}

Json remove_grant(Call& call) {
  std::string login = call.required_parameter("login");
  const std::string target = call.required_parameter("target");
  call.change_policy([&](Draft& draft) {
    const Client& client = call.client_to_change(draft, login);
    call.require_access_to(target);
    login = client.login();
    if (draft.state().overlay->grants.contains({holder_of(client), target}))
      return draft.erase(key::grant(holder_of(client), target));
    if (const Grant* declared = find_grant(client, target, false))
      require_live(declared->declared_in, "this grant", client.tenant);
    throw ApiError(Status::not_found, fmt::format("client {} has no grant on {}", login, printable(target)),
                   {client.tenant});
  });
  Json reply{{"login", login}, {"target", target}};
  const Client* client = call.policy().find_client(login);
  const std::optional<Grant> removed = parse_grant_target(target);
  if (client == nullptr || !removed) return reply;
  Json kept = sources_of_rights(call.policy(), *client, *removed, call.who.tenant);
  if (!kept.empty()) reply["kept_by"] = std::move(kept);
  return reply;
}

Json show_rights(Call& call) {
  const Client& client = call.client_in(call.policy(), call.arguments[0]);
  const std::string target = call.required_parameter("target");
  call.require_access_to(target);
  const std::optional<Grant> wanted = parse_grant_target(target);
  if (!wanted) {
    bad_request(printable(target) +
                R"( is no target; write "tenant/ns", "tenant/*", "tenant/ns/topic" or "tenant/ns/stem*")");
  }
  return {{"login", client.login()},
          {"target", target},
          {"sources", sources_of_rights(call.policy(), client, *wanted, call.who.tenant)}};
}

}  // namespace tenantry::api
