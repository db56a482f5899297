// What a schema registry's subjects mean.
#include <gmock/gmock.h>

#include <random>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

class Subjects : public testing::Test, protected SamplePolicy {
 protected:
  Subjects() { space("beta/prod"); }

  std::string listed_as(const std::string& name) const {
    const Principal lister = principal();
    const ClusterNameView subject(name);
    return lister.lists_subject(subject) ? lister.subject_name_of(subject).text() : "";
  }
};

TEST_F(Subjects, ATopicsGoWithTheTopicInEverySpelling) {
  grant("beta/prod", consume, "rates");
  home().topic_aliases["rates"] = {"beta/prod", "rates"};
  for (const char* written : {"orders-key", "acme.prod.orders-key", "acme/prod/orders-key", ":.:orders-key",
                              ":.acme.prod:orders-key"})
    EXPECT_EQ(subject(written), "acme.prod.orders-key") << written;
  EXPECT_EQ(subject("rates-value"), "beta.prod.rates-value");
  EXPECT_EQ(listed_as("beta.prod.rates-value"), "rates-value");
  EXPECT_EQ(subject("rates-value", Operation::write), denied);
  EXPECT_EQ(subject("beta.prod.other-value"), denied);
  EXPECT_EQ(subject("no.such.topic-value"), denied);
  home().app_id = "app";
  EXPECT_EQ(subject("orders-value"), "acme.prod.app.orders-value");
  EXPECT_EQ(subject("Order"), "acme.prod.Order");
}

TEST_F(Subjects, OthersGoWithTheNamespaceAsAWhole) {
  EXPECT_EQ(subject("com.acme.Order", Operation::remove), "acme.prod.com.acme.Order");
  EXPECT_EQ(subject("beta.prod.Order"), "acme.prod.beta.prod.Order");
  grant("beta/prod", Rights::all(), "Or*");
  EXPECT_EQ(subject(":.beta.prod:Order"), denied);
  grant("beta/prod", consume);
  EXPECT_EQ(subject(":.beta.prod:Order"), "beta.prod.Order");
  EXPECT_EQ(subject(":.beta.prod:Order", Operation::write), denied);
  EXPECT_EQ(listed_as("beta.prod.Order") + listed_as("beta.prod.orders-value"), "");
  spec.list_granted = true;
  EXPECT_EQ(listed_as("beta.prod.Order"), ":.beta.prod:Order");
  space("beta/prod").active = false;
  EXPECT_EQ(subject(":.beta.prod:Order"), denied);
}

TEST_F(Subjects, AWriterOfOneTopicAtHomeMayRegisterTheOthersThere) {
  client().rights = {};
  grant("acme/prod", consume, "orders");
  grant("beta/prod", produce, "orders");
  EXPECT_EQ(subject("Order"), denied);
  EXPECT_EQ(listed_as("acme.prod.Order"), "");
  grant("acme/prod", produce, "orders");
  EXPECT_EQ(subject("Order", Operation::write), "acme.prod.Order");
  EXPECT_EQ(subject("Order", Operation::remove), denied);
  EXPECT_EQ(subject("other-value"), denied);
  EXPECT_EQ(subject(":.beta.prod:Order", Operation::write), denied);
}

TEST_F(Subjects, AnEmptyOrNestedPrefixReachesNoOtherNamespace) {
  home().prefix = "";
  adopt("beta/prod", Kind::topic, "legacy*");
  adopt("beta/prod", Kind::subject, "com.beta.*");
  grant("beta/prod", consume);
  for (const char* written : {"beta.prod.Order", "com.beta.Order", "legacy-value", "legacy-com.acme.Order",
                              "_tenantry.mode.beta.prod", "__GLOBAL", "*", ":.registry:beta.prod.Order"})
    EXPECT_EQ(subject(written), denied) << written;
  EXPECT_EQ(listed_as(":.context:Order"), "");
  EXPECT_EQ(subject("Order"), "Order");
  EXPECT_EQ(subject(":.beta.prod:com.beta.Order"), "com.beta.Order");
  spec.unowned.back().emplace_back("orders-value");
  EXPECT_EQ(subject("orders-value"), denied);

  home().prefix = "orders-";
  adopt("acme/prod", Kind::topic, "orders");
  EXPECT_EQ(subject("key"), denied);
}

TEST_F(Subjects, AnObserverReadsNone) {
  client().is_observer = client().uses_cluster_names = true;
  for (const char* name : {"acme.prod.Order", "beta.prod.orders-value"}) {
    EXPECT_EQ(subject(name), denied);
    EXPECT_EQ(listed_as(name), "");
  }
}

TEST_F(Subjects, WhatARegistryCouldReadAsAnotherIsInvalid) {
  for (const std::string& written : std::vector<std::string>{
           "", ".", "a/../b", "a%2Fb", "a\\b", "a\nb", "a ", "\xff", ":.context:a", ":*:a",
           ":.beta.prod:", ":.beta.prod::.x:a", "-value", "a b-value", std::string(256, 'a')})
    EXPECT_EQ(subject(written), invalid) << written;
}

TEST_F(Subjects, EverySpellingInAReplyLeadsBack) {
  space("beta/eu").prefix = "";
  space("beta/us").prefix = "acme.prod.a";
  space("beta/prod").app_id = "a";
  adopt("acme/prod", Kind::subject, "b*");
  adopt("acme/prod", Kind::topic, "a");
  home().local_names.push_back({"beta.", true});
  const std::vector<std::string> pieces{"acme.prod.", "beta.prod.", "a", "b", ".", "-value", "_tenantry"};
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const bool uses_cluster_names : {false, true}) {
    client().uses_cluster_names = uses_cluster_names;
    const Principal reader = principal();
    for (int round = 0; round < 2000; ++round) {
      std::string name = "a";
      for (auto count = random() % 4; count > 0; --count)
        name.insert(random() % 2 == 0 ? 0 : name.size(), pieces[random() % pieces.size()]);
      const ClientName written = reader.subject_name_of(ClusterNameView(name), round % 2 == 0);
      const OrRefusal<ClusterName> found = reader.locate_subject(written);
      ASSERT_TRUE(std::holds_alternative<ClusterName>(found) && std::get<ClusterName>(found) == name)
          << name << " as " << written.text();
    }
  }
}

}  // namespace
}  // namespace tenantry
