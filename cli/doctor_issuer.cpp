#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/doctor.h"
#include "http/client.h"
#include "tenancy/login/jwks.h"

namespace tenantry {
namespace {

std::string fix_for_issuer(std::string_view cause) {
  if (cause == "dns") return "correct the host in oauth.jwks, or this host's DNS";
  if (cause == "tls") {
    return "set oauth.ca to the authority that signed the issuer's certificate, which must name the host and "
           "be in date by this host's clock";
  }
  if (cause == "http") return "set oauth.jwks to the issuer's jwks_uri itself, since no redirect is followed";
  return "check that the issuer runs and that this host can reach it, or correct oauth.jwks";
}

}  // namespace

void check_issuer(Diagnosis& report, const OAuthConfig& oauth) {
  Diagnosis::heading("oauth issuer " + oauth.rules.issuer);
  std::vector<SigningKey> keys;
  try {
    keys = parse_jwks(oauth.jwks_url.empty() ? oauth.jwks_document
                                             : https_get(oauth.jwks_url, oauth.authorities));
  } catch (const HttpError& error) {
    return report.fail(fmt::format("the issuer's keys (jwks) are out of reach: {}", error.what()),
                       fix_for_issuer(error.cause));
  } catch (const std::runtime_error& error) {
    return report.fail(fmt::format("the issuer's keys (jwks) are of no use: {}", error.what()),
                       "set oauth.jwks to the jwks_uri in the issuer's /.well-known/openid-configuration");
  }
  std::set<std::string> offered;
  for (const SigningKey& key : keys) offered.insert(key.algorithms.begin(), key.algorithms.end());
  if (std::ranges::any_of(oauth.rules.algorithms, [&](const auto& name) { return offered.contains(name); }))
    return Diagnosis::pass(fmt::format("its key set has {} signing key(s)", keys.size()));
  report.fail(fmt::format("the issuer's keys are for {}, which oauth.algorithms leaves out",
                          fmt::join(offered, ", ")),
              "add the issuer's algorithm to oauth.algorithms");
}

}  // namespace tenantry
