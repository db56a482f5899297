// `local_names` and `topic_aliases`, and what a new policy means for what a client lists.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

using testing::ElementsAre;

SamplePolicy with_an_alias() {
  SamplePolicy sample;
  sample.grant("beta/eu", consume, "rates*");
  sample.home().topic_aliases["rates"] = {"beta/eu", "rates"};
  return sample;
}

TEST(LocalNames, TakeOnlyTheNamesThatMatch) {
  SamplePolicy sample;
  sample.grant("db/public", consume);
  sample.grant("beta/eu", consume);
  sample.spec.list_granted = true;
  sample.home().local_names = {name_pattern("db.*"), name_pattern("acme.prod.x.y.z")};
  EXPECT_EQ(sample.topic("db.public.users"), "acme.prod.db.public.users");
  EXPECT_EQ(sample.topic("db/public/users"), "db.public.users");
  EXPECT_EQ(sample.topic("beta.eu.rates"), "beta.eu.rates");
  EXPECT_THAT(
      sample.listing({"acme.prod.db.public.users", "db.public.users", "beta.eu.r", "acme.prod.x.y.z"}),
      ElementsAre("db.public.users", "db/public/users", "beta.eu.r", "acme/prod/x.y.z"));
}

TEST(TopicAliases, LeadElsewhereAndLeaveATopicAtHomeItsQualifiedName) {
  SamplePolicy sample = with_an_alias();
  EXPECT_EQ(sample.topic("rates", Operation::read), "beta.eu.rates");
  EXPECT_EQ(sample.topic("rates", Operation::write), denied);
  EXPECT_EQ(sample.topic("rates-dlt"), "acme.prod.rates-dlt");
  EXPECT_THAT(sample.listing({"beta.eu.rates", "beta.eu.rates2", "acme.prod.rates"}),
              ElementsAre("rates", "acme.prod.rates"));
  EXPECT_THAT(sample.principal().listed_stems(), ElementsAre("acme.prod.", "beta.eu.rates"));
  sample.client().grants.clear();
  EXPECT_EQ(sample.topic("rates"), denied);
  EXPECT_THAT(sample.listing({"beta.eu.rates"}), ElementsAre());
}

TEST(TopicAliases, AreAdvisedForANameDerivedFromAGrantedOne) {
  const Refusal refusal = std::get<Refusal>(with_an_alias().principal().resolve_topic(
      ClientNameView("beta.eu.rates-dlt"), Operation::create_topic));
  EXPECT_THAT(refusal.reason, testing::HasSubstr("topic_aliases"));
  EXPECT_THAT(refusal.reason, testing::Not(testing::HasSubstr("local_names")));
}

TEST(TopicAliases, AreNotFollowedByGuestsNorByOtherAliases) {
  SamplePolicy sample = with_an_alias();
  sample.grant("gamma/a", consume);
  sample.space("beta/eu").topic_aliases["rates"] = {"gamma/a", "secret"};
  EXPECT_EQ(sample.topic("beta.eu.rates"), "beta.eu.rates");
  EXPECT_EQ(sample.topic("rates"), "beta.eu.rates");
}

/// "closed", "kept", or "alike" when nothing need be matched again.
std::string after(const std::function<void(SamplePolicy&)>& change) {
  SamplePolicy before = with_an_alias();
  before.home().local_names = {name_pattern("db.*")};
  before.space("other/one");
  SamplePolicy changed = before;
  change(changed);
  const Principal old = before.principal();
  const Principal now = changed.principal();
  if (!now.keeps_all_of(old)) return "closed";
  return now.names_and_lists_like(old) ? "alike" : "kept";
}

TEST(NewPolicy, NamesAndListsAlikeAfterUnrelatedChanges) {
  EXPECT_EQ(after([](SamplePolicy& w) { w.space("new/one"); }), "alike");
  EXPECT_EQ(after([](SamplePolicy& w) { w.space("other/one").prefix = "moved."; }), "alike");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().quota.topics = 1; }), "alike");
}

TEST(NewPolicy, TellsWhenAListingMayDiffer) {
  EXPECT_EQ(after([](SamplePolicy& w) { w.space("new/one").prefix = "acme.prod.inner."; }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.adopt("other/one", Kind::topic, "beta.eu.rates"); }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.spec.unowned.front() = {"acme.prod.x"}; }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.spec.list_granted = true; }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.space("other/one").everyone = consume; }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.grant("other/one", consume); }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().local_names.push_back(name_pattern("com.*")); }), "kept");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().topic_aliases["more"] = {"beta/eu", "rates2"}; }), "kept");
}

TEST(NewPolicy, ClosesConnectionsWhenALocalNameOrAliasMoves) {
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().local_names.clear(); }), "closed");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().local_names.push_back(name_pattern("bet*")); }), "closed");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().topic_aliases.clear(); }), "closed");
  EXPECT_EQ(after([](SamplePolicy& w) { w.home().topic_aliases["rates"].local_name = "rates2"; }), "closed");
  EXPECT_EQ(after([](SamplePolicy& w) {
              w.home().topic_aliases["beta.eu.rates2"] = {"beta/eu", "rates"};
            }),
            "closed");
}

}  // namespace
}  // namespace tenantry
