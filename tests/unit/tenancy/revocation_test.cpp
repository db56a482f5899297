#include "tenancy/changes/revocation.h"

#include <gtest/gtest.h>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

World narrowed(const World& running, const World& wanted, const std::set<std::string>& live = {}) {
  World world;
  world.spec = with_revocations(Policy(running.spec), Policy(wanted.spec), live);
  return world;
}

TEST(Revocations, OnlyRightsThatBothPoliciesGiveAreLeft) {
  World running;
  World wanted;
  running.grant("beta/*", {Action::produce, Action::consume});
  running.grant("gamma/prod", consume, "rates");
  running.space("beta/prod");
  wanted.grant("beta/prod", {Action::consume, Action::manage}, "in*");
  wanted.grant("gamma/prod", Rights::all());
  wanted.client().rights = consume;
  const World world = narrowed(running, wanted);
  EXPECT_EQ(world.topic("beta.prod.inbox", Need::consume), "beta.prod.inbox");
  EXPECT_EQ(world.topic("gamma.prod.rates", Need::consume), "gamma.prod.rates");
  EXPECT_EQ(world.topic("beta.prod.inbox", Need::produce), denied);
  EXPECT_EQ(world.topic("beta.prod.inbox", Need::manage), denied);
  EXPECT_EQ(world.topic("beta.prod.other"), denied);
  EXPECT_EQ(world.topic("gamma.prod.other"), denied);
  EXPECT_EQ(world.topic("orders", Need::produce), denied);
}

TEST(Revocations, TokensAreTheNewOnesAndNamesTheOld) {
  World running;
  World wanted;
  running.client().tokens = {Token::from_secret("", "old")};
  running.client().aliases = {"kept", "dropped"};
  wanted.client().tokens = {Token::from_secret("", "new")};
  wanted.client().aliases = {"kept", "added"};
  wanted.home().prefix = "moved.";
  World world = narrowed(running, wanted);
  ASSERT_EQ(world.client().tokens.size(), 1);
  EXPECT_EQ(world.client().tokens.front().digest(), wanted.client().tokens.front().digest());
  EXPECT_EQ(world.client().aliases, std::vector<std::string>{"kept"});
  EXPECT_EQ(world.topic("orders"), "acme.prod.orders");
}

TEST(Revocations, WhatIsDroppedLetsNobodyInAndKeepsItsNames) {
  World running;
  running.space("beta/prod").everyone = consume;
  running.space("beta/live");
  running.spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "beta", .home = "beta/prod"});
  World world = narrowed(running, World(), {"beta/live"});
  EXPECT_EQ(world.spec.clients.size(), 1);
  EXPECT_FALSE(world.space("beta/prod").active);
  EXPECT_TRUE(world.space("beta/live").active);
  EXPECT_EQ(world.owner("beta.prod.x"), "beta/prod");
}

}  // namespace
}  // namespace tenantry
