#include "tenancy/changes/revocation.h"

#include <gtest/gtest.h>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

SamplePolicy narrowed(const SamplePolicy& running, const SamplePolicy& wanted,
                      const std::set<std::string>& live = {}) {
  SamplePolicy sample;
  sample.spec = with_revocations(Policy(running.spec), Policy(wanted.spec), live);
  return sample;
}

TEST(Revocations, OnlyRightsThatBothPoliciesGiveAreLeft) {
  SamplePolicy running;
  SamplePolicy wanted;
  running.grant("beta/*", {Action::produce, Action::consume});
  running.grant("gamma/prod", consume, "rates");
  running.space("beta/prod");
  wanted.grant("beta/prod", {Action::consume, Action::manage}, "in*");
  wanted.grant("gamma/prod", Rights::all());
  wanted.client().rights = consume;
  const SamplePolicy sample = narrowed(running, wanted);
  EXPECT_EQ(sample.topic("beta.prod.inbox", Operation::read), "beta.prod.inbox");
  EXPECT_EQ(sample.topic("gamma.prod.rates", Operation::read), "gamma.prod.rates");
  EXPECT_EQ(sample.topic("beta.prod.inbox", Operation::write), denied);
  EXPECT_EQ(sample.topic("beta.prod.inbox", Operation::alter), denied);
  EXPECT_EQ(sample.topic("beta.prod.other"), denied);
  EXPECT_EQ(sample.topic("gamma.prod.other"), denied);
  EXPECT_EQ(sample.topic("orders", Operation::write), denied);
}

TEST(Revocations, TokensAreTheNewOnesAndNamesTheOld) {
  SamplePolicy running;
  SamplePolicy wanted;
  running.client().tokens = {Token::from_secret("", "old")};
  running.client().aliases = {"kept", "dropped"};
  wanted.client().tokens = {Token::from_secret("", "new")};
  wanted.client().aliases = {"kept", "added"};
  wanted.home().prefix = "moved.";
  SamplePolicy sample = narrowed(running, wanted);
  ASSERT_EQ(sample.client().tokens.size(), 1);
  EXPECT_EQ(sample.client().tokens.front().digest(), wanted.client().tokens.front().digest());
  EXPECT_EQ(sample.client().aliases, std::vector<std::string>{"kept"});
  EXPECT_EQ(sample.topic("orders"), "acme.prod.orders");
}

TEST(Revocations, WhatIsDroppedLetsNobodyInAndKeepsItsNames) {
  SamplePolicy running;
  running.space("beta/prod").everyone = consume;
  running.space("beta/live");
  running.spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "beta", .home = "beta/prod"});
  SamplePolicy sample = narrowed(running, SamplePolicy(), {"beta/live"});
  EXPECT_EQ(sample.spec.clients.size(), 1);
  EXPECT_FALSE(sample.space("beta/prod").active);
  EXPECT_TRUE(sample.space("beta/live").active);
  EXPECT_EQ(sample.owner("beta.prod.x"), "beta/prod");
}

}  // namespace
}  // namespace tenantry
