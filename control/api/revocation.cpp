#include "control/api/revocation.h"

#include <algorithm>

#include "config/model/rights_json.h"
#include "control/api/handlers.h"

namespace tenantry::api {
namespace {

bool is_among(const Json& asked, const Json& held) {
  return asked.is_array() && std::all_of(asked.begin(), asked.end(), [&](const Json& one) {
           return std::find(held.begin(), held.end(), one) != held.end();
         });
}

/// Whether the body has keys, and `narrows` holds for each with its value.
template <typename Narrows>
bool each_key(const Call& call, Narrows narrows) {
  for (const auto& entry : call.body.items()) {
    if (!narrows(entry.key(), entry.value())) return false;
  }
  return !call.body.empty();
}

bool narrows_namespace(const Call& call) {
  const Namespace* space = call.policy().find_namespace(call.arguments[0] + '/' + call.arguments[1]);
  return space != nullptr && call.sees_tenant(space->tenant) &&
         each_key(call, [&](const std::string& key, const Json& value) {
           if (key == "active") return value == false || value == space->active;
           return key == "everyone" && (value.is_null() || is_among(value, json_of(space->everyone)));
         });
}

bool narrows_client(const Call& call) {
  const Client* client = call.policy().find_client(call.arguments[0]);
  return client != nullptr && call.sees_tenant(client->tenant) &&
         each_key(call, [&](const std::string& key, const Json& value) {
           if (key == "rights") return is_among(value, json_of(client->rights));
           if (key == "aliases") return value.is_null() || is_among(value, Json(client->aliases));
           if (key == "names") return value == (client->uses_cluster_names ? "cluster" : "local");
           return key == "home" && value == client->home;
         });
}

bool narrows_grant(const Call& call) {
  const Json login = call.body.value("login", Json());
  const Client* client = login.is_string() ? call.policy().find_client(login.get<std::string>()) : nullptr;
  if (client == nullptr || !call.sees_tenant(client->tenant)) return false;
  const Json target = call.body.value("target", Json());
  return std::ranges::any_of(client->grants, [&](const Grant& grant) {
    return grant.declared_in.empty() && target == grant.target() &&
           is_among(call.body.value("actions", Json()), json_of(grant.rights));
  });
}

Json listed_in(const PolicySpec& spec) {
  Json listed = Json::array();
  for (const NamespacePattern& pattern : spec.listing) listed.push_back(pattern.written());
  return listed;
}

bool narrows_listing(const Call& call, const Json& listed, const Json& granted) {
  if (call.is_tied()) return false;
  const PolicySpec& spec = call.policy().spec();
  return is_among(listed, listed_in(spec)) && (spec.list_granted || granted == false);
}

}  // namespace

bool is_revocation(Json (*handler)(Call&), const Call& call) {
  if (handler == change_namespace) return narrows_namespace(call);
  if (handler == change_client) return narrows_client(call);
  if (handler == set_grant) return narrows_grant(call);
  if (handler == set_listing) {
    return narrows_listing(call, call.body.value("namespaces", Json()),
                           call.body.value("granted", Json(false)));
  }
  if (handler == reset_listing) {
    const PolicySpec& files = call.effective->files->policy->spec();
    return narrows_listing(call, listed_in(files), files.list_granted);
  }
  return handler == revoke_token || handler == delete_client || handler == remove_grant;
}

}  // namespace tenantry::api
