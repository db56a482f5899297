#include "tenancy/login/authenticate.h"

#include "tenancy/login/issuers.h"
#include "tenancy/login/token_check.h"
#include "tenancy/teams.h"

namespace tenantry {

std::variant<Principal, JwtFault> find_jwt_principal(const JwtClaims& claims,
                                                     const Authorities& authorities) {
  if (!authorities.issuers) return JwtFault{"OAUTHBEARER has been turned off"};
  const Issuer* issuer = authorities.issuers->find(claims.issuer);
  if (issuer == nullptr) return JwtFault{"its issuer is no longer trusted"};
  if (const Client* client =
          claims.has_login_claim ? authorities.policy->find_client(claims.subject) : nullptr) {
    if (!issuer->trust().may_name(client->tenant))
      return JwtFault{"the issuer " + printable(claims.issuer) + " may not name this client's tenant"};
    return Principal(authorities.policy, *client);
  }
  auto made = issuer->client_by_rule(claims, *authorities.policy);
  if (!made) {
    const std::string reason =
        claims.has_login_claim ? "unknown login" : "the JWT has no text in its login_claim";
    return JwtFault{issuer->trust().rules.empty() ? reason : reason + ", and no rule matches its claims"};
  }
  if (std::string* reason = std::get_if<std::string>(&*made)) return JwtFault{std::move(*reason), true};
  return Principal(authorities.policy, std::make_shared<const Client>(std::get<Client>(std::move(*made))));
}

namespace {

AuthenticatedOrReason identify_user(const Credential& credential,
                                    const std::shared_ptr<const Policy>& policy) {
  const Client* user = policy->find_user(credential.login);
  if (user == nullptr) return "its team no longer has this login";
  for (const Hash hash : {Hash::sha256, Hash::sha512}) {
    const ScramCredential* password = policy->teams()->find_credential(*user, hash);
    if (password != nullptr && digest_of(*password) == credential.token)
      return Authenticated{Principal(policy, *user), std::nullopt};
  }
  return "its password has been withdrawn";
}

AuthenticatedOrReason identify(const Credential& credential, const Authorities& authorities) {
  if (credential.is_team_user) return identify_user(credential, authorities.policy);
  if (credential.jwt) {
    std::variant<Principal, JwtFault> found = find_jwt_principal(*credential.jwt, authorities);
    if (JwtFault* fault = std::get_if<JwtFault>(&found)) return std::move(fault->reason);
    return Authenticated{std::get<Principal>(std::move(found)), credential.expires};
  }
  const Client* client = authorities.policy->find_client(credential.login);
  if (client == nullptr) return "no client has this login";
  std::optional<WallTime> expires = credential.expires;
  if (credential.token) {
    const Token* token = authorities.policy->find_token(*client, *credential.token);
    if (token == nullptr) return "its token has been withdrawn";
    expires = token->expires;
  } else if (!credential.is_assumed) {
    return "it has proved nothing";
  }
  return Authenticated{Principal(authorities.policy, *client), expires};
}

}  // namespace

AuthenticatedOrReason authenticate(const Credential& credential, const Authorities& authorities) {
  AuthenticatedOrReason result = identify(credential, authorities);
  if (auto* found = std::get_if<Authenticated>(&result)) found->principal.come_from(credential.address);
  return result;
}

AuthenticatedOrReason reauthenticate(const Credential& credential, const Authorities& authorities,
                                     const Principal& before) {
  AuthenticatedOrReason result = authenticate(credential, authorities);
  const Authenticated* now = std::get_if<Authenticated>(&result);
  if (now == nullptr) return result;
  if (!now->principal.is_same_client(before)) return "its login now names another client";
  if (!now->principal.keeps_all_of(before)) return "it has lost a right, or its names have changed";
  return result;
}

}  // namespace tenantry
