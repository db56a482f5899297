// What each right allows, what a listing shows, and which changes of policy take something away.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Access : testing::Test, SamplePolicy {
  /// The needs that are met on a topic: describe, produce, consume, manage and create (+).
  std::string allowed(std::string_view written) const {
    std::string letters;
    for (const auto& [need, letter] : {std::pair(Operation::describe, 'd'), std::pair(Operation::write, 'p'),
                                       std::pair(Operation::read, 'c'), std::pair(Operation::alter, 'm'),
                                       std::pair(Operation::create_topic, '+')}) {
      if (topic(written, need) != denied) letters += letter;
    }
    return letters;
  }
};

TEST_F(Access, EachActionAllowsItsOwnWorkAndDescribing) {
  EXPECT_EQ(allowed("x"), "dpcm+");
  for (const auto& [rights, letters] : {std::pair(produce, "dp"), std::pair(consume, "dc"),
                                        std::pair(manage, "dm+"), std::pair(Rights{}, "")}) {
    client().rights = rights;
    EXPECT_EQ(allowed("x"), letters);
  }
}

TEST_F(Access, HomeRightsStopAtTheHome) {
  space("acme/test");
  EXPECT_EQ(allowed("acme.test.x"), "");
  client().home = "acme/test";
  EXPECT_EQ(topic("x"), "acme.test.x");
  EXPECT_EQ(allowed("acme.prod.x"), "");
}

TEST_F(Access, RightsGrantsAndEveryoneAddUp) {
  client().rights = produce;
  home().everyone = consume;
  grant("acme/prod", manage, "mine");
  space("beta/eu").everyone = consume;
  EXPECT_EQ(allowed("x"), "dpc");
  EXPECT_EQ(allowed("mine"), "dpcm+");
  EXPECT_EQ(allowed("beta.eu.x"), "dc");
}

TEST_F(Access, AWildcardGrantCoversOneTenant) {
  for (const char* other : {"beta/eu", "beta/us", "beta2/eu"}) space(other);
  grant("beta/*", consume);
  EXPECT_EQ(allowed("beta.eu.x"), "dc");
  EXPECT_EQ(allowed("beta.us.x"), "dc");
  EXPECT_EQ(allowed("beta2.eu.x"), "");
  EXPECT_EQ(allowed("beta.missing.x"), "");
}

TEST_F(Access, ATopicGrantCoversThatNameOrStemAlone) {
  grant("beta/eu", consume, "rates");
  grant("beta/eu", produce, "in-*");
  space("beta/us");
  EXPECT_EQ(allowed("beta.eu.rates"), "dc");
  EXPECT_EQ(allowed("beta.eu.in-"), "dp");
  EXPECT_EQ(allowed("beta/eu/in-a.b"), "dp");
  for (const char* other :
       {"beta.eu.rates2", "beta.eu.rate", "beta.eu.in", "beta.eu.xin-", "beta.us.rates"}) {
    EXPECT_EQ(allowed(other), "") << other;
  }
}

TEST_F(Access, AGrantOnAnAdoptedTopicDoesNotOpenTheOneItHides) {
  client().uses_cluster_names = true;
  adopt("beta/eu", Kind::topic, "rates");
  grant("beta/eu", consume, "rates");
  EXPECT_EQ(allowed("rates"), "dc");
  EXPECT_EQ(allowed("beta.eu.rates"), "");
}

TEST_F(Access, ConsumeAnywhereOpensTheHomesGroups) {
  client().rights = {Action::produce, Action::manage};
  EXPECT_EQ(id(Kind::group, "g"), group_denied);
  EXPECT_EQ(principal().find_id(Kind::group, ClusterNameView("acme.prod.g")), std::nullopt);
  grant("beta/eu", consume, "rates");
  EXPECT_EQ(id(Kind::group, "g"), "acme.prod.g");
  space("beta/eu").active = false;
  EXPECT_EQ(id(Kind::group, "g"), group_denied);
  space("shared/news").everyone = consume;
  EXPECT_EQ(id(Kind::group, "g"), "acme.prod.g");
}

TEST_F(Access, AlteringAGroupNeedsConsumeAtHome) {
  client().rights = manage;
  grant("beta/eu", Rights::all());
  EXPECT_EQ(id(Kind::group, "g", Operation::remove), group_denied);
  client().rights = consume;
  EXPECT_EQ(id(Kind::group, "g", Operation::remove), "acme.prod.g");
}

TEST_F(Access, ProduceAnywhereOpensTheHomesTransactionalIds) {
  client().rights = {Action::consume, Action::manage};
  EXPECT_EQ(id(Kind::transaction, "t"), transaction_denied);
  grant("beta/eu", produce, "in-*");
  EXPECT_EQ(id(Kind::transaction, "t"), "acme.prod.t");
}

TEST_F(Access, ClientsOfOneHomeShareItsIds) {
  spec.clients.push_back({.name = "guest", .vertical = "eu", .tenant = "beta", .home = "acme/prod"});
  const auto policy = std::make_shared<const Policy>(spec);
  const Principal guest(policy, *policy->find_client("guest-eu-beta"));
  EXPECT_EQ(std::get<ClusterName>(guest.resolve_id(Kind::group, ClientNameView("g"))), id(Kind::group, "g"));
}

struct Listing : testing::Test, SamplePolicy {
  Listing() {
    grant("beta/eu", consume);
    grant("beta/us", produce, "in");
    space("beta/closed");
    space("shared/news").everyone = consume;
  }
  std::vector<std::string> shown() const {
    return listing(
        {"acme.prod.x", "beta.eu.x", "beta.us.in", "beta.us.x", "beta.closed.x", "shared.news.x", "x"});
  }
};

TEST_F(Listing, ShowsTheHomeAloneYetLimitsNoAccess) {
  EXPECT_THAT(shown(), ElementsAre("x"));
  EXPECT_EQ(topic("beta.eu.x", Operation::read), "beta.eu.x");
}

TEST_F(Listing, AddsAllowedNamespacesOnlyWhereThereIsARight) {
  spec.listing = {space_pattern("beta/eu"), space_pattern("beta/closed")};
  EXPECT_THAT(shown(), ElementsAre("x", "beta.eu.x"));
  EXPECT_EQ(topic("beta.closed.x"), denied);
  spec.listing = {space_pattern("beta/*")};
  EXPECT_THAT(shown(), ElementsAre("x", "beta.eu.x", "beta.us.in"));
}

TEST_F(Listing, GrantedAddsEveryActiveNamespaceWithARight) {
  spec.list_granted = true;
  EXPECT_THAT(shown(), ElementsAre("x", "beta.eu.x", "beta.us.in", "shared.news.x"));
  space("beta/eu").active = false;
  EXPECT_THAT(shown(), ElementsAre("x", "beta.us.in", "shared.news.x"));
}

TEST_F(Listing, NeedsARightAtHomeToo) {
  client().rights = {};
  EXPECT_THAT(shown(), IsEmpty());
}

bool keeps_all_after(const std::function<void(SamplePolicy&)>& change) {
  SamplePolicy before;
  before.client().rights = {Action::produce, Action::consume};
  before.grant("beta/eu", consume);
  before.grant("beta/us", produce, "in-*");
  before.space("gamma/a");
  before.grant("gamma/*", consume);
  before.space("shared/news").everyone = consume;
  before.space("other/one");
  SamplePolicy after = before;
  change(after);
  return after.principal().keeps_all_of(before.principal());
}

TEST(NewPolicy, KeepsAllWhenItOnlyAddsOrRewords) {
  EXPECT_TRUE(keeps_all_after([](SamplePolicy&) {}));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { w.client().rights = Rights::all(); }));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { w.space("gamma/b"); }));
  EXPECT_TRUE(
      keeps_all_after([](SamplePolicy& w) { w.client().grants[0].spaces = space_pattern("beta/*"); }));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { w.client().grants[1].topics = name_pattern("in*"); }));
  EXPECT_TRUE(
      keeps_all_after([](SamplePolicy& w) { w.client().grants[2].spaces = space_pattern("gamma/a"); }));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { w.space("other/one").active = false; }));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { w.home().quota.topics = 1; }));
  EXPECT_TRUE(keeps_all_after([](SamplePolicy& w) { std::swap(w.client().rights, w.home().everyone); }));
}

TEST(NewPolicy, DoesNotKeepAllWhenARightGoes) {
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().rights = consume; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().grants.pop_back(); }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().grants[0].topics = name_pattern("r*"); }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().grants[1].topics = name_pattern("in-"); }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().grants[1].topics = name_pattern("in-a*"); }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.space("shared/news").everyone = {}; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.space("gamma/a").active = false; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.space("gamma/a").name = "renamed"; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.home().active = false; }));
}

TEST(NewPolicy, DoesNotKeepAllWhenNamesChangeTheirMeaning) {
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().home = "other/one"; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.client().uses_cluster_names = true; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.home().dots_are_local = true; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.home().prefix = "new."; }));
  EXPECT_FALSE(keeps_all_after([](SamplePolicy& w) { w.space("beta/eu").app_id = "A"; }));
}

}  // namespace
}  // namespace tenantry
