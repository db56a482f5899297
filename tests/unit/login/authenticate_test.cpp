#include "tenancy/login/authenticate.h"

#include <gtest/gtest.h>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view app_login = "app-prod-acme";

PolicySpec one_client() {
  PolicySpec spec;
  spec.namespaces = {{"acme", "prod", "acme.prod."}};
  spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "acme", .home = "acme/prod"});
  spec.clients[0].tokens = {Token::from_secret(app_login, "secret")};
  return spec;
}

Authorities authorities_of(PolicySpec spec) {
  return {std::make_shared<const Policy>(std::move(spec)), nullptr};
}

Credential with_token(std::string_view secret) {
  return {std::string(app_login), Token::from_secret(app_login, secret).digest()};
}

/// The client's full login, or why it is refused.
std::string outcome(const AuthenticatedOrReason& result) {
  const auto* accepted = std::get_if<Authenticated>(&result);
  return accepted != nullptr ? accepted->principal.client().login() : std::get<std::string>(result);
}

TEST(Authenticate, ACredentialMustBeOneThatThePolicyStillTakes) {
  const Authorities authorities = authorities_of(one_client());
  EXPECT_EQ(outcome(authenticate(with_token("secret"), authorities)), app_login);
  EXPECT_EQ(outcome(authenticate(with_token("other"), authorities)), "its token has been withdrawn");
  EXPECT_EQ(outcome(authenticate({.login = "app-prod-acme", .is_assumed = true}, authorities)), app_login);
  EXPECT_EQ(outcome(authenticate({.login = "app-prod-beta", .is_assumed = true}, authorities)),
            "no client has this login");
  EXPECT_EQ(outcome(authenticate({.login = "app-prod-acme"}, authorities)), "it has proved nothing");
}

TEST(Authenticate, ANewPolicyMayShortenALoginAndEndsOneThatLosesARight) {
  const Credential credential = with_token("secret");
  const Principal before =
      std::get<Authenticated>(authenticate(credential, authorities_of(one_client()))).principal;

  PolicySpec expiring = one_client();
  expiring.clients[0].tokens[0].expires = WallTime(1h);
  EXPECT_EQ(std::get<Authenticated>(reauthenticate(credential, authorities_of(expiring), before)).expires,
            WallTime(1h));

  PolicySpec narrower = one_client();
  narrower.clients[0].rights = {Action::consume};
  EXPECT_EQ(outcome(reauthenticate(credential, authorities_of(narrower), before)),
            "it has lost a right, or its names have changed");
}

}  // namespace
}  // namespace tenantry
