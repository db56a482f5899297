#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/doctor.h"
#include "http/client.h"
#include "http/openid.h"
#include "tenancy/login/jwks.h"

namespace tenantry {
namespace {

/// `key` is that of the URL which failed.
std::string fix_for_issuer(std::string_view cause, std::string_view key) {
  if (cause == "dns") return fmt::format("correct the host in oauth.{}, or this host's DNS", key);
  if (cause == "tls") {
    return "set oauth.ca to the authority that signed the issuer's certificate, which must name the host and "
           "be in date by this host's clock";
  }
  if (cause == "http") {
    return fmt::format(
        "set oauth.{} to {} itself, since no redirect is followed; for status 401 or 403, give "
        "oauth.jwks_token",
        key, key == "jwks" ? "the issuer's jwks_uri" : "the `iss` of the issuer's JWTs");
  }
  return fmt::format("check that the issuer runs and that this host can reach it, or correct oauth.{}", key);
}

void check_sign_in(Diagnosis& report, const OAuthConfig& oauth) {
  if (!oauth.trust.names_operators()) {
    return report.fail("the console offers to sign in with it, but none of its rules makes an operator",
                       "add an [[oauth.rule]] with a role, or remove oauth.console_client_id");
  }
  try {
    OpenIdClient(oauth).authorization_url({});
    Diagnosis::pass("operators can be sent to it to sign in");
  } catch (const std::runtime_error& error) {
    report.fail(fmt::format("operators cannot sign in with it: {}", error.what()),
                "check that oauth.issuer serves /.well-known/openid-configuration");
  }
}

void check_keys(Diagnosis& report, const OAuthConfig& oauth) {
  const bool is_discovered = oauth.keys.url.empty() && oauth.keys.file.empty();
  std::vector<SigningKey> keys;
  try {
    keys = parse_jwks(OpenIdClient(oauth).key_set());
  } catch (const HttpError& error) {
    return report.fail(fmt::format("the issuer's keys (jwks) are out of reach: {}", error.what()),
                       fix_for_issuer(error.cause, is_discovered ? "issuer" : "jwks"));
  } catch (const std::runtime_error& error) {
    return report.fail(
        fmt::format("the issuer's keys (jwks) are of no use: {}", error.what()),
        is_discovered ? "set oauth.issuer to exactly the `iss` of the issuer's JWTs"
                      : "set oauth.jwks to the jwks_uri in the issuer's /.well-known/openid-configuration");
  }
  std::set<std::string> offered;
  for (const SigningKey& key : keys) offered.insert(key.algorithms.begin(), key.algorithms.end());
  if (std::ranges::any_of(oauth.rules.algorithms, [&](const auto& name) { return offered.contains(name); }))
    return Diagnosis::pass(fmt::format("its key set has {} signing key(s)", keys.size()));
  report.fail(fmt::format("the issuer's keys are for {}, which oauth.algorithms leaves out",
                          fmt::join(offered, ", ")),
              "add the issuer's algorithm to oauth.algorithms");
}

}  // namespace

void check_issuer(Diagnosis& report, const OAuthConfig& oauth) {
  Diagnosis::heading("oauth issuer " + oauth.rules.issuer);
  check_keys(report, oauth);
  if (!oauth.trust.console_client_id.empty()) check_sign_in(report, oauth);
}

}  // namespace tenantry
