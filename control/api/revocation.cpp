#include "control/api/revocation.h"

#include <algorithm>

#include "config/model/rights_json.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"

namespace tenantry::api {
namespace {

template <typename Object>
bool narrows(const Call& call, const KeyTable<Object>& keys, const Object* object) {
  return object != nullptr && call.sees_tenant(object->tenant) && keys.only_revokes(*object, call.body);
}

bool narrows_grant(const Call& call) {
  const Json login = call.body.value("login", Json());
  const Client* client = login.is_string() ? call.policy().find_client(login.get<std::string>()) : nullptr;
  if (client == nullptr || !call.sees_tenant(client->tenant)) return false;
  const Json target = call.body.value("target", Json());
  const Json keys = patched(text_of(call.body), {{"login", nullptr}, {"target", nullptr}});
  return std::ranges::any_of(client->grants, [&](const Grant& grant) {
    return grant.declared_in.empty() && target == grant.target() && grant_keys().only_revokes(grant, keys);
  });
}

bool narrows_listing(const Call& call, const Json& keys) {
  return !call.is_tenant_scoped() && listing_keys().only_revokes(call.policy().spec(), keys);
}

}  // namespace

bool is_revocation(Json (*handler)(Call&), const Call& call) {
  const Policy& policy = call.policy();
  if (handler == change_namespace)
    return narrows(call, namespace_keys(),
                   policy.find_namespace(call.arguments[0] + '/' + call.arguments[1]));
  if (handler == change_client) return narrows(call, client_keys(), policy.find_client(call.arguments[0]));
  if (handler == change_tenant) return !call.is_tenant_scoped() && call.body == Json{{"share", false}};
  if (handler == set_grant) return narrows_grant(call);
  if (handler == set_listing) return narrows_listing(call, call.body);
  if (handler == reset_listing)
    return narrows_listing(call, listing_keys().to_json(call.effective->files->policy->spec()));
  if (handler == throttle_target) return throttle_only_lowers(call);
  return handler == suspend_target || handler == revoke_token || handler == delete_client ||
         handler == remove_grant || handler == delete_allows;
}

}  // namespace tenantry::api
