#include "tenancy/login/issuers.h"

#include <gmock/gmock.h>

#include "tenancy/login/authenticate.h"

namespace tenantry {
namespace {

using testing::HasSubstr;

class ClaimRules : public testing::Test {
 protected:
  static JwtClaims jwt_of(const std::string& payload, const std::string& subject = "robot") {
    return {.issuer = "idp", .subject = subject, .has_login_claim = true, .payload = payload};
  }
  Authorities trusting() const {
    PolicySpec spec;
    spec.namespaces = {
        {"acme", "prod", "acme.prod."}, {"acme", "dev", "acme.dev."}, {"beta", "prod", "beta.prod."}};
    spec.clients = {{.name = "app", .vertical = "prod", .tenant = "beta", .home = "beta/prod"}};
    return {std::make_shared<const Policy>(std::move(spec)),
            std::make_shared<const Issuers>(Issuers{{Issuer("idp", trust, nullptr)}})};
  }
  /// `LOGIN at HOME`, or the reason.
  std::string client_of(const std::string& payload, const std::string& subject = "robot") const {
    const auto found = find_jwt_principal(jwt_of(payload, subject), trusting());
    if (const auto* fault = std::get_if<JwtFault>(&found)) return fault->reason;
    return std::get<Principal>(found).client().login() + " at " + std::get<Principal>(found).home().id();
  }
  /// `NAME ROLE TENANT`, or the reason.
  std::string operator_of(const std::string& payload) const {
    const auto found = Issuer("idp", trust, nullptr).operator_by_rule(jwt_of(payload));
    if (!found) return "none";
    const auto* who = std::get_if<JwtOperator>(&*found);
    return who != nullptr ? who->name + ' ' + who->role + ' ' + who->tenant : std::get<std::string>(*found);
  }

  IssuerTrust trust{
      .rules = {{.claim = "roles", .match = "ops-(.*)", .role = "viewer", .tenant = "$1"},
                {.claim = "roles", .match = "dev-(.*)", .home = "$1/dev"},
                {.claim = "roles", .match = "kafka-(.*)", .home = "$1/prod"},
                {.claim = "a.b/c.d", .match = ".*", .home = "$0", .rights = {Action::consume}}}};
};

TEST_F(ClaimRules, TheFirstThatMatchesAWholeValueDecides) {
  EXPECT_EQ(client_of(R"({"roles": "kafka-acme"})"), "robot at acme/prod");
  EXPECT_EQ(client_of(R"({"roles": [7, null, "ops-beta", "kafka-beta", "dev-acme"]})"), "robot at acme/dev");
  for (const char* payload :
       {R"({"roles": ["x-kafka-acme", "ops-acme"]})", R"({"roles": {"a": "kafka-acme"}})",
        R"({"roles": [["kafka-acme"]]})", R"({"roles": null})", "{}"})
    EXPECT_THAT(client_of(payload), HasSubstr("no rule matches")) << payload;
}

TEST_F(ClaimRules, AClaimIsANameOrAPath) {
  EXPECT_EQ(client_of(R"({"a.b/c.d": "acme/dev"})"), "robot at acme/dev");
  EXPECT_EQ(client_of(R"({"a": 1, "a.b/c": {"d": ["acme/dev"]}})"), "robot at acme/dev");
  EXPECT_EQ(client_of(R"({"a": {"b/c": {"d": "acme/dev"}}})"), "robot at acme/dev");
}

TEST_F(ClaimRules, AResultThatIsNoHomeRefusesAndSaysWhy) {
  for (const std::string team : {"absent", "", "*", "acme/prod", "$1"}) {
    EXPECT_THAT(client_of(R"({"roles": ["kafka-beta", "dev-)" + team + "\"]}"),
                HasSubstr('"' + team + "/dev\", and there is no such namespace"));
  }
  EXPECT_THAT(client_of(R"({"roles": "kafka-acme"})", std::string(257, 's')), HasSubstr("longer than 256"));
}

TEST(RightsByRule, AreThoseOfEveryRuleThatCouldGiveTheHome) {
  IssuerTrust trust{.rules = {{.home = "$1/prod", .rights = {Action::consume}},
                              {.home = "acme/$1$2", .rights = {Action::produce}},
                              {.home = "beta/eu", .rights = {Action::manage}},
                              {.role = "admin"}}};
  EXPECT_EQ(most_rights_by_rule(trust, {"acme", "prod"}), (Rights{Action::consume, Action::produce}));
  EXPECT_EQ(most_rights_by_rule(trust, {"beta", "eu"}), Rights{Action::manage});
  EXPECT_FALSE(most_rights_by_rule(trust, {"beta", "europe"}).any());
  trust.tenants = {"beta"};
  EXPECT_FALSE(most_rights_by_rule(trust, {"acme", "prod"}).any());
}

TEST_F(ClaimRules, ADeclaredClientGoesFirst) {
  EXPECT_EQ(client_of(R"({"roles": "kafka-acme"})", "app-prod-beta"), "app-prod-beta at beta/prod");
}

TEST_F(ClaimRules, AnIssuerNamesOnlyItsTenants) {
  trust.tenants = {"acme"};
  EXPECT_EQ(client_of(R"({"roles": "kafka-acme"})"), "robot at acme/prod");
  EXPECT_THAT(client_of(R"({"roles": "kafka-beta"})"), HasSubstr("may not name"));
  EXPECT_THAT(client_of(R"({"roles": "kafka-absent"})"), HasSubstr("may not name"));
  EXPECT_THAT(client_of(R"({"roles": "kafka-acme"})", "app-prod-beta"), HasSubstr("may not name"));
  EXPECT_THAT(operator_of(R"({"roles": "ops-beta"})"), HasSubstr("may not name"));
}

TEST_F(ClaimRules, AnOperatorHasTheRulesTenantAndNeverNoneByAccident) {
  EXPECT_EQ(operator_of(R"({"roles": "ops-acme", "sub": "17", "preferred_username": "u"})"),
            "u (17) viewer acme");
  EXPECT_EQ(operator_of(R"({"roles": "kafka-acme"})"), "none");
  EXPECT_THAT(operator_of(R"({"roles": "ops-"})"), HasSubstr("no tenant's name"));
  EXPECT_THAT(operator_of(R"({"roles": "ops-acme/prod"})"), HasSubstr("no tenant's name"));
}

TEST_F(ClaimRules, ANewPolicyAppliesTheRulesAgain) {
  const Credential credential{.login = "robot",
                              .jwt = std::make_shared<JwtClaims>(jwt_of(R"({"roles": "dev-acme"})"))};
  const Principal before = std::get<Authenticated>(authenticate(credential, trusting())).principal;
  const auto stays = [&] {
    return std::holds_alternative<Authenticated>(reauthenticate(credential, trusting(), before));
  };
  EXPECT_TRUE(stays());
  trust.rules[1].rights = {Action::consume};
  EXPECT_FALSE(stays());
  trust.rules = {{.claim = "roles", .match = "dev-(.*)", .home = "$1/prod"}};
  EXPECT_FALSE(stays());
  trust.rules.clear();
  EXPECT_FALSE(stays());
}

}  // namespace
}  // namespace tenantry
