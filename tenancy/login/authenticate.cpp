#include "tenancy/login/authenticate.h"

namespace tenantry {

AuthenticatedOrReason authenticate(const Credential& credential, const Authorities& authorities) {
  const Client* client = authorities.policy->find_client(credential.login);
  if (client == nullptr) return "no client has this login";
  std::optional<WallTime> expires = credential.expires;
  if (credential.token) {
    const Token* token = authorities.policy->find_token(*client, *credential.token);
    if (token == nullptr) return "its token has been withdrawn";
    expires = token->expires;
  } else if (!credential.is_assumed && !authorities.jwt) {
    return "OAUTHBEARER has been turned off";
  }
  return Authenticated{Principal(authorities.policy, *client), expires};
}

AuthenticatedOrReason reauthenticate(const Credential& credential, const Authorities& authorities,
                                     const Principal& before) {
  AuthenticatedOrReason result = authenticate(credential, authorities);
  const Authenticated* now = std::get_if<Authenticated>(&result);
  if (now == nullptr) return result;
  if (now->principal.client().login() != before.client().login()) return "its login now names another client";
  if (!now->principal.keeps_all_of(before)) return "it has lost a right, or its names have changed";
  return result;
}

}  // namespace tenantry
