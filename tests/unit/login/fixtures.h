// A small policy and a fixed time for the login tests.
#pragma once

#include <gmock/gmock.h>

#include <memory>

#include "tenancy/login/sasl_server.h"

namespace tenantry {

using namespace std::literals;

inline constexpr WallTime test_time(1'800'000'000s);

/// `app-prod-acme` has the tokens `first`, `second` (good for an hour) and `old` (just expired).
/// `solo` is in the default vertical and tenant; `bare-prod-acme` has no token.
inline Authorities test_authorities() {
  static const auto policy = [] {
    PolicySpec spec;
    spec.namespaces = {{.tenant = "acme", .name = "prod", .prefix = "acme.prod."}};
    Client app{
        .name = "app", .vertical = "prod", .tenant = "acme", .aliases = {"cn=a,b"}, .home = "acme/prod"};
    app.tokens = {Token::from_secret(app.login(), "first"),
                  *Token::from_verifier(make_verifier(app.login(), "second")),
                  Token::from_secret(app.login(), "old")};
    app.tokens[1].expires = test_time + 1h;
    app.tokens[2].expires = test_time;
    Client solo{.name = "solo", .vertical = "default", .tenant = "public", .home = "acme/prod"};
    solo.tokens = {Token::from_secret(solo.login(), "own")};
    spec.clients = {app, solo, {.name = "bare", .vertical = "prod", .tenant = "acme", .home = "acme/prod"}};
    return std::make_shared<const Policy>(std::move(spec));
  }();
  return {.policy = policy};
}

/// "done", "more", or the reason for a failure.
inline std::string outcome(const SaslStep& step) {
  if (step.state == SaslStep::State::failed) return step.reason;
  return step.state == SaslStep::State::done ? "done" : "more";
}

}  // namespace tenantry
