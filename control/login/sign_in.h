// The console's sign-in with an issuer: the authorization code flow with PKCE (RFC 7636). The browser keeps
// the state and the verifier, so any replica can take either step. The proxy makes the calls, so the console
// needs no other origin.
#pragma once

#include <optional>

#include "base/json.h"
#include "control/login/jwt_operators.h"

namespace tenantry {

class SignIn {
 public:
  SignIn(JwtOperators& operators, LoginLimiter& limiter) : operators_(operators), limiter_(limiter) {}

  /// Nothing unless the request is for /api/v1/sign-in or below it. Those take no token. Throws ApiError.
  std::optional<HttpOutcome> serve(const Config& config, const HttpRequest& request);

 private:
  HttpWait start(const OAuthConfig& issuer, const Json& body, const std::string& address);
  HttpWait redeem(const OAuthConfig& issuer, const Json& body, const std::string& address);

  JwtOperators& operators_;
  LoginLimiter& limiter_;
  IssuerCalls calls_{"sign-in"};
};

}  // namespace tenantry
