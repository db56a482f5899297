// Calls to an OAuth issuer: OpenID discovery, its key set and its token endpoint. They block.
#pragma once

#include <functional>
#include <string>

#include "config/model/config.h"
#include "http/url.h"

namespace tenantry {

/// Each call throws HttpError, or std::runtime_error for a reply that is of no use. The issuer has 5 s for
/// each step of a request, and 20 s in all.
class OpenIdClient {
 public:
  /// Both tokens may be JWTs, and any of the three may be empty.
  struct Tokens {
    std::string access;
    std::string id;
    std::string refresh;
  };
  /// The issuer has judged the grant, and says no.
  struct GrantRefused : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  /// `abandoned` is asked several times a second, and true makes the call fail.
  explicit OpenIdClient(OAuthConfig issuer, std::function<bool()> abandoned = nullptr)
      : issuer_(std::move(issuer)), abandoned_(std::move(abandoned)) {}

  /// The JWKS document, from wherever the policy says that it is.
  std::string key_set() const;
  /// Where a browser signs in, with the console's client id and these parameters.
  std::string authorization_url(Parameters parameters) const;
  /// Trades a grant for tokens, as the console's client.
  Tokens redeem(Parameters grant) const;

 private:
  std::string get(const std::string& url) const;
  std::string discover(const std::string& endpoint) const;

  OAuthConfig issuer_;
  std::function<bool()> abandoned_;
};

}  // namespace tenantry
