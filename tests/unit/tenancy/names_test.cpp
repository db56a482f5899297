// Logins, the spellings of topics and ids, and who owns a name on the cluster.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Names : testing::Test, SamplePolicy {};
struct Owners : testing::Test, SamplePolicy {};

TEST(Logins, AreLookedUpWholeAndByAlias) {
  SamplePolicy sample;
  sample.client().name = "my-app";
  sample.client().aliases = {"CN=svc, O=acme"};
  const Policy policy(sample.spec);
  EXPECT_NE(policy.find_client("my-app-prod-acme"), nullptr);
  EXPECT_EQ(policy.find_client("CN=svc, O=acme"), policy.find_client("my-app-prod-acme"));
  for (const char* login : {"", "my-app", "my-app-prod", "My-app-prod-acme", "my-app-prod-acme "}) {
    EXPECT_EQ(policy.find_client(login), nullptr) << login;
  }
}

TEST(Logins, TheBareNameNeedsBothDefaults) {
  SamplePolicy sample;
  sample.spec.default_tenant = "acme";
  EXPECT_THAT(logins_of(sample.client(), sample.spec), ElementsAre("app-prod-acme"));
  sample.spec.default_vertical = "prod";
  EXPECT_THAT(logins_of(sample.client(), sample.spec), ElementsAre("app-prod-acme", "app"));
  sample.spec.default_tenant = "public";
  EXPECT_THAT(logins_of(sample.client(), sample.spec), ElementsAre("app-prod-acme"));
}

TEST_F(Names, EachSpellingGivesItsTopic) {
  grant("beta/eu", consume);
  spec.listing = {space_pattern("beta/eu")};
  const std::vector<std::array<std::string, 5>> rows{
      // written, namespace, local name, cluster name, listed as
      {"orders", "acme/prod", "orders", "acme.prod.orders", "orders"},
      {"orders.v2", "acme/prod", "orders.v2", "acme.prod.orders.v2", "orders.v2"},
      {"acme.prod.orders", "acme/prod", "orders", "acme.prod.orders", "orders"},
      {"acme.prod.a.b.c", "acme/prod", "a.b.c", "acme.prod.a.b.c", "acme.prod.a.b.c"},
      {"beta.eu.rates.daily", "beta/eu", "rates.daily", "beta.eu.rates.daily", "beta.eu.rates.daily"},
      {"beta/eu/rates", "beta/eu", "rates", "beta.eu.rates", "beta.eu.rates"},
      {"persistent://beta/eu/rates", "beta/eu", "rates", "beta.eu.rates", "beta.eu.rates"},
      {"__consumer_offsets", "acme/prod", "__consumer_offsets", "acme.prod.__consumer_offsets",
       "__consumer_offsets"},
  };
  const Principal app = principal();
  for (const auto& [written, space_id, local_name, cluster_name, listed_as] : rows) {
    SCOPED_TRACE(written);
    ASSERT_EQ(topic(written), cluster_name);
    const Topic found = std::get<Topic>(app.resolve_topic(ClientNameView(written)));
    EXPECT_EQ(found.space->id(), space_id);
    EXPECT_EQ(found.local_name, local_name);
    EXPECT_THAT(listing({cluster_name}), ElementsAre(listed_as));
  }
}

TEST_F(Names, MalformedOnesAreInvalid) {
  grant("beta/eu", consume);
  for (const char* written : {"", ".", "..", ".eu.x", "beta..x", "beta.eu.", "beta/x", "a/b/c/d", "a b", "a*",
                              "caf\xC3\xA9", "/eu/x", "beta//x", "beta/eu/", "beta/eu/..",
                              "persistent://beta/x", "non-persistent://beta/eu/x", "be ta.eu.x"}) {
    EXPECT_EQ(topic(written), invalid) << written;
  }
  EXPECT_EQ(topic(std::string_view("a\0b", 3)), invalid);
}

TEST_F(Names, TheLengthLimitIsOnTheClusterName) {
  const std::string longest(249 - home().prefix.size(), 'x');
  EXPECT_EQ(topic(longest), "acme.prod." + longest);
  EXPECT_EQ(topic(longest + 'x'), invalid);
  EXPECT_EQ(topic("persistent://acme/prod/" + longest), "acme.prod." + longest);
}

TEST_F(Names, UnknownInactiveAndForbiddenNamespacesLookAlike) {
  space("beta/closed");
  grant("beta/asleep", Rights::all());
  space("beta/asleep").active = false;
  const Refusal unknown = std::get<Refusal>(principal().resolve_topic(ClientNameView("beta.missing.x")));
  EXPECT_EQ(unknown.code, ErrorCode::topic_authorization_failed);
  // Even a name too long for the cluster must not tell that its namespace exists.
  for (const std::string& written : std::vector<std::string>{
           "beta.closed.x", "beta.asleep.x", "beta/closed/x", "beta/missing/x",
           "beta/closed/" + std::string(245, 'x'), "beta/missing/" + std::string(245, 'x')}) {
    const Refusal refusal = std::get<Refusal>(principal().resolve_topic(ClientNameView(written)));
    EXPECT_EQ(refusal.code, unknown.code) << written;
    EXPECT_EQ(refusal.message, unknown.message) << written;
  }
}

TEST_F(Names, ARefusedDottedNameSaysWhichKeyToSet) {
  const Refusal refusal = std::get<Refusal>(principal().resolve_topic(ClientNameView("db.public.users")));
  EXPECT_THAT(refusal.reason, HasSubstr(R"(add "db.*" to local_names)"));
  EXPECT_THAT(refusal.message, HasSubstr("local_names"));
}

TEST_F(Names, WithLocalDotsOtherNamespacesTakeSlashes) {
  home().dots_are_local = true;
  grant("beta/eu", consume);
  spec.list_granted = true;
  EXPECT_EQ(topic("db.public.users"), "acme.prod.db.public.users");
  EXPECT_EQ(topic("beta.eu.rates"), "acme.prod.beta.eu.rates");
  EXPECT_EQ(topic("beta/eu/rates"), "beta.eu.rates");
  EXPECT_THAT(listing({"acme.prod.db.public.users", "beta.eu.rates"}),
              ElementsAre("db.public.users", "beta/eu/rates"));
}

TEST_F(Names, AQualifiedNameGoesByTheNamespaceAndNotByItsPrefix) {
  grant("beta/eu", consume);
  space("beta/eu").prefix = "B-";
  spec.list_granted = true;
  EXPECT_EQ(topic("beta.eu.rates"), "B-rates");
  EXPECT_EQ(topic("B-rates"), "acme.prod.B-rates");
  EXPECT_THAT(listing({"B-rates", "beta.eu.rates"}), ElementsAre("beta.eu.rates"));
}

TEST_F(Names, ClusterNamesPassUnchangedUnderTheSameRights) {
  client().uses_cluster_names = true;
  grant("beta/eu", consume);
  space("beta/us");
  EXPECT_EQ(topic("acme.prod.orders", Operation::create_topic), "acme.prod.orders");
  EXPECT_EQ(topic("beta.eu.rates", Operation::read), "beta.eu.rates");
  EXPECT_EQ(topic("beta.eu.rates", Operation::write), denied);
  for (const char* written : {"orders", "beta.us.rates", "__consumer_offsets"}) {
    EXPECT_EQ(topic(written), denied) << written;
  }
  EXPECT_EQ(topic("acme/prod/orders"), invalid);
  EXPECT_THAT(listing({"acme.prod.orders", "beta.eu.rates", "orders"}), ElementsAre("acme.prod.orders"));
}

TEST_F(Names, WithClusterNamesIdsMustBelongToTheHome) {
  client().uses_cluster_names = true;
  grant("beta/eu", Rights::all());
  EXPECT_EQ(id(Kind::group, "acme.prod.g"), "acme.prod.g");
  EXPECT_EQ(principal().find_id(Kind::group, ClusterNameView("acme.prod.g")), "acme.prod.g");
  EXPECT_EQ(id(Kind::group, "g"), group_denied);
  EXPECT_EQ(id(Kind::group, "beta.eu.g"), group_denied);
  EXPECT_EQ(id(Kind::transaction, "beta.eu.t"), transaction_denied);
}

TEST_F(Names, AdoptedOnesKeepTheirClusterName) {
  adopt("acme/prod", Kind::topic, "invoices");
  adopt("acme/prod", Kind::topic, "legacy-*");
  adopt("acme/prod", Kind::group, "billing");
  adopt("acme/prod", Kind::transaction, "tx-*");
  EXPECT_EQ(topic("invoices"), "invoices");
  EXPECT_EQ(topic("acme.prod.invoices"), "invoices");
  EXPECT_EQ(topic("invoices2"), "acme.prod.invoices2");
  EXPECT_EQ(topic("legacy-new", Operation::create_topic), "legacy-new");
  EXPECT_EQ(topic("billing"), "acme.prod.billing");
  EXPECT_EQ(id(Kind::group, "billing"), "billing");
  EXPECT_EQ(id(Kind::group, "tx-1"), "acme.prod.tx-1");
  EXPECT_EQ(id(Kind::transaction, "tx-1"), "tx-1");
  EXPECT_EQ(principal().find_id(Kind::group, ClusterNameView("billing")), "billing");
  EXPECT_THAT(listing({"invoices", "legacy-a.b.c"}), ElementsAre("invoices", "acme.prod.legacy-a.b.c"));
}

TEST_F(Names, AnotherNamespaceSpellsAnAdoptedTopicWithItsOwner) {
  adopt("beta/eu", Kind::topic, "rates");
  grant("beta/eu", consume);
  EXPECT_EQ(topic("beta.eu.rates"), "rates");
  EXPECT_EQ(topic("rates"), "acme.prod.rates");
}

TEST_F(Names, AnAdoptionHidesThePrefixedNameBesideIt) {
  adopt("acme/prod", Kind::topic, "x");
  adopt("acme/prod", Kind::topic, "old-*");
  adopt("acme/prod", Kind::group, "g");
  EXPECT_THAT(listing({"x", "acme.prod.x", "acme.prod.old-1", "acme.prod.y"}), ElementsAre("x", "y"));
  EXPECT_EQ(owner("acme.prod.x"), "acme/prod");
  EXPECT_EQ(principal().find_id(Kind::group, ClusterNameView("acme.prod.g")), std::nullopt);
  const Policy policy(spec);
  EXPECT_TRUE(is_hidden(policy.owner_of(Kind::topic, ClusterNameView("acme.prod.x")),
                        ClusterNameView("acme.prod.x")));
  EXPECT_FALSE(is_hidden(policy.owner_of(Kind::topic, ClusterNameView("x")), ClusterNameView("x")));
}

TEST_F(Names, AnAppIdGoesBeforeANameWithNoDot) {
  home().app_id = "A";
  EXPECT_EQ(topic("orders"), "acme.prod.A.orders");
  EXPECT_EQ(topic("A.orders"), "acme.prod.A.orders");
  EXPECT_EQ(topic("B.orders"), "acme.prod.B.orders");
  EXPECT_EQ(id(Kind::group, "g"), "acme.prod.g");
  EXPECT_EQ(id(Kind::transaction, "t"), "acme.prod.t");
  EXPECT_THAT(listing({"acme.prod.A.orders", "acme.prod.B.orders", "acme.prod.AA.x", "acme.prod.A.x.y",
                       "acme.prod.bare"}),
              ElementsAre("orders", "B.orders", "AA.x", "acme.prod.A.x.y"));
}

TEST_F(Names, AGrantLeavesTheAppIdOut) {
  space("beta/eu").app_id = "A";
  grant("beta/eu", consume, "rates");
  grant("beta/eu", produce, "A*");
  EXPECT_EQ(topic("beta.eu.rates", Operation::read), "beta.eu.A.rates");
  EXPECT_EQ(topic("beta.eu.A.rates", Operation::read), "beta.eu.A.rates");
  EXPECT_EQ(topic("beta.eu.B.rates"), denied);
  EXPECT_EQ(topic("beta.eu.A.secret"), denied);
}

TEST_F(Names, IdsTakeTheHomePrefixWhateverTheyHold) {
  grant("beta/eu", Rights::all());
  for (const Kind kind : {Kind::group, Kind::transaction}) {
    for (const std::string written :
         {"g", "beta.eu.g", "acme.prod.g", "beta/eu/g", "a b\n*", "_tenantry", ""}) {
      EXPECT_EQ(id(kind, written), "acme.prod." + written);
      EXPECT_EQ(principal().find_id(kind, ClusterNameView("acme.prod." + written)), written);
    }
    EXPECT_EQ(principal().find_id(kind, ClusterNameView("beta.eu.g")), std::nullopt);
    EXPECT_EQ(principal().find_id(kind, ClusterNameView("g")), std::nullopt);
  }
}

TEST_F(Names, AnIdMustFitKafkasStringWithItsPrefix) {
  const std::string longest(32767 - home().prefix.size(), 'g');
  EXPECT_EQ(id(Kind::group, longest).size(), 32767);
  EXPECT_EQ(id(Kind::group, longest + 'g'), "INVALID_GROUP_ID");
}

TEST_F(Owners, APinBeatsTheLongestPrefixOrStem) {
  space("t/all").prefix = "";
  space("t/short").prefix = "a.";
  space("t/long").prefix = "a.b.c.";
  for (const Kind kind : kafka_kinds) {
    adopt("t/stem", kind, "a.b*");
    adopt("t/pin", kind, "a.b.c.d");
    EXPECT_EQ(owner("x", kind), "t/all");
    EXPECT_EQ(owner("a.x", kind), "t/short");
    EXPECT_EQ(owner("a.b.x", kind), "t/stem");
    EXPECT_EQ(owner("a.b.c.x", kind), "t/long");
    EXPECT_EQ(owner("a.b.c.d", kind), "t/pin");
    EXPECT_EQ(owner("a.b.c.dd", kind), "t/long");
  }
}

TEST_F(Owners, ANameWithNoMatchBelongsToNobody) {
  for (const char* name : {"orders", "acme2.prod.x", "acme.production.x", "acme_prod_x", "ACME.prod.x"}) {
    EXPECT_EQ(owner(name), "nobody") << name;
  }
}

TEST_F(Owners, ReservedNamesEscapeEvenAnEmptyPrefixOrStem) {
  home().prefix = "";
  for (const Kind kind : kafka_kinds) adopt("acme/prod", kind, "_*");
  for (const char* name : {"__consumer_offsets", "__transaction_state", "__share_group_state",
                           "__cluster_metadata", "_tenantry", "_tenantry-x"}) {
    EXPECT_EQ(owner(name), "nobody") << name;
    EXPECT_EQ(topic(name), denied) << name;
    EXPECT_THAT(listing({name}), IsEmpty());
  }
  EXPECT_EQ(id(Kind::group, "_tenantry.relay"), group_denied);
  EXPECT_EQ(id(Kind::transaction, "_tenantry.writer"), transaction_denied);
  EXPECT_EQ(topic("_schemas"), "_schemas");
}

TEST_F(Owners, AShortPrefixNeverReachesIntoALongerOne) {
  home().prefix = "a-";
  space("beta/eu").prefix = "a-b-";
  grant("beta/eu", Rights::all());
  EXPECT_EQ(topic("c-x"), "a-c-x");
  EXPECT_EQ(topic("b-x"), denied);
  EXPECT_EQ(topic("beta.eu.x"), "a-b-x");
  EXPECT_EQ(id(Kind::group, "b-x"), group_denied);
  EXPECT_EQ(id(Kind::transaction, "b-x"), transaction_denied);
  EXPECT_EQ(principal().find_id(Kind::group, ClusterNameView("a-b-x")), std::nullopt);
}

TEST_F(Owners, AnEmptyPrefixLeavesOthersTheirNames) {
  home().prefix = "";
  home().dots_are_local = true;
  adopt("beta/eu", Kind::topic, "rates");
  EXPECT_EQ(topic("orders"), "orders");
  EXPECT_EQ(topic("rates"), denied);
  EXPECT_EQ(topic("beta.eu.x"), denied);
  EXPECT_THAT(listing({"orders", "rates", "beta.eu.x"}), ElementsAre("orders"));
}

TEST_F(Owners, AStemNeverReachesIntoALongerPrefix) {
  adopt("acme/prod", Kind::topic, "b*");
  adopt("acme/prod", Kind::group, "b*");
  space("beta/eu");
  EXPECT_EQ(topic("acme/prod/beta.eu.x"), denied);
  EXPECT_EQ(id(Kind::group, "beta.eu.g"), group_denied);
}

TEST_F(Owners, WhatLacksAnAppIdFallsToTheNextPrefix) {
  home().app_id = "A";
  space("t/short").prefix = "acme.";
  EXPECT_EQ(owner("acme.prod.any.x"), "acme/prod");
  for (const char* name : {"acme.prod.x", "acme.prod.x.", "acme.prod..x"})
    EXPECT_EQ(owner(name), "t/short") << name;
  EXPECT_EQ(owner("acme.prod.x", Kind::group), "acme/prod");
}

TEST_F(Owners, NoTopicIsMadeWhereKafkaWouldReadItAsAnothers) {
  home().prefix = "";
  adopt("beta/eu", Kind::topic, "old.rates");
  for (const char* written : {"beta_eu_x", "beta.eu_x", "old_rates", "..consumer_offsets"}) {
    const std::string spelling = std::string("acme/prod/") + written;
    EXPECT_EQ(topic(spelling, Operation::create_topic), denied) << written;
    EXPECT_EQ(topic(spelling, Operation::alter), written);
  }
  EXPECT_EQ(topic("beta_us_x", Operation::create_topic), "beta_us_x");
}

TEST_F(Owners, AnInactiveNamespaceKeepsItsNamesAndLetsNobodyIn) {
  space("t/all").prefix = "";
  home().active = false;
  home().everyone = Rights::all();
  grant("t/all", Rights::all());
  EXPECT_EQ(owner("acme.prod.x"), "acme/prod");
  EXPECT_EQ(topic("x"), denied);
  EXPECT_EQ(topic("t/all/acme.prod.x"), denied);
  EXPECT_EQ(id(Kind::group, "g"), group_denied);
  EXPECT_EQ(id(Kind::transaction, "t"), transaction_denied);
  EXPECT_THAT(listing({"acme.prod.x"}), IsEmpty());
}

}  // namespace
}  // namespace tenantry
