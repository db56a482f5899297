// Aliases, names that take no new topic, and one topic under two names.
#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"
#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

PolicySpec with_aliases() {
  PolicySpec spec = two_tenants();
  spec.namespaces[0].local_names = {{"shared.pub.local", true}};
  spec.namespaces[0].topic_aliases = {{"rates", {"shared/pub", "rates"}},
                                      {"absent", {"shared/pub", "absent"}},
                                      {"shared.pub.taken", {"shared/pub", "other"}}};
  return spec;
}

std::string listed_as(PolicySpec spec, std::string_view cluster_name) {
  const std::shared_ptr<const Policy> policy = policy_of(std::move(spec));
  const Principal principal(policy, policy->clients().front());
  return principal.listed_name_of(principal.find_topic(ClusterNameView(cluster_name)).value()).text();
}

TEST(Aliases, NoOtherTopicIsListedUnderOne) {
  EXPECT_EQ(listed_as(with_aliases(), "shared.pub.rates"), "rates");
  EXPECT_EQ(listed_as(with_aliases(), "acme.prod.rates"), "acme.prod.rates");
  EXPECT_EQ(listed_as(with_aliases(), "shared.pub.taken"), "shared/pub/taken");
  PolicySpec nested = with_aliases();
  nested.namespaces[4].prefix = "shared.pub.ra";
  EXPECT_EQ(listed_as(nested, "shared.pub.rates"), "shared.aux.tes");
}

TEST(Aliases, AClientOfClusterNamesFollowsNone) {
  PolicySpec spec = with_aliases();
  spec.clients[0].uses_cluster_names = true;
  spec.listing.clear();
  const std::shared_ptr<const Policy> policy = policy_of(spec);
  const Principal principal(policy, policy->clients().front());
  EXPECT_EQ(principal.find_alias(ClientNameView("rates")), nullptr);
  EXPECT_FALSE(principal.may_list(ClusterNameView("shared.pub.rates")));
}

TEST(NewTopics, NoRequestMakesOneUnderAMisleadingName) {
  for (const char* name : {"__consumer_offsets", "absent", "acme.prod.rates", "shared.pub.local"}) {
    Names names = client_names;
    names.topic = name;
    for (const Sample& sample :
         {Sample{Dialect(Api::create_topics, 7)}, Sample{Dialect(Api::streams_group_heartbeat, 0)}}) {
      Talk talk(policy_of(with_aliases()));
      EXPECT_TRUE(talk.send(sample.dialect, sample.request(names)).empty()) << name;
      EXPECT_THAT(errors_in(talk.reply(sample.dialect)), ElementsAre(ErrorCode::invalid_topic_exception))
          << name;
    }
    const Sample metadata{Dialect(Api::metadata, 9)};
    Talk talk(policy_of(with_aliases()));
    const std::vector<Forwarded> sent = talk.send(metadata.dialect, metadata.request(names));
    ASSERT_EQ(sent.size(), 1U) << name;
    EXPECT_EQ(sent[0].request["AllowAutoTopicCreation"].number(), 0) << name;
    // The broker says of an alias whether its topic exists.
    EXPECT_EQ(sent[0].request["Topics"].items().size(), names.topic == "absent" ? 1U : 0U) << name;
  }
}

/// Counting the sources anew for each internal topic would take 25 million look-ups.
TEST(NewTopics, ALargeTopologyIsCheckedInOnePass) {
  PolicySpec spec = two_tenants();
  spec.namespaces[0].quota.topics = 10'000;
  const Dialect dialect(Api::streams_group_heartbeat, 0);
  Value request = Sample{dialect}.request(client_names);
  Value& subtopology = request["Topology"]["Subtopologies"].edit_items().at(0);
  for (int index = 0; index < 5000; ++index) {
    subtopology["SourceTopics"].append().set("orders");
    subtopology["StateChangelogTopics"].append()["Name"].set("log-" + std::to_string(index));
  }
  EXPECT_EQ(Talk(policy_of(spec)).send(dialect, request).size(), 1U);
}

TEST(TwoNames, AFetchIsRefusedTheSecond) {
  const Dialect dialect(Api::fetch, 12);
  Value request = new_request(Api::fetch);
  for (const char* name : {"orders", "acme.prod.orders"}) request["Topics"].append()["Topic"].set(name);
  EXPECT_EQ(Talk().send(dialect, request).at(0).request["Topics"].items().size(), 1U);
}

TEST(Guests, CannotHideABatchBehindAnother) {
  Value request = new_request(Api::produce);
  Value& topic = request["TopicData"].append();
  topic["Name"].set("shared.pub.rates");
  topic["PartitionData"].append()["Records"].set(Batch{}.bytes() + Batch{}.bytes());
  Talk talk;
  talk.feed(Peer::client, frame_of(request, Dialect(Api::produce, 2)));
  EXPECT_THAT(talk.closed, HasSubstr("more than one batch"));
}

TEST(Listings, AnUnlistedNamespaceWithinAListedOnesPrefixIsLeftOut) {
  PolicySpec spec = two_tenants();
  spec.namespaces[4].prefix = "shared.pub.aux-";
  Talk talk(policy_of(spec));
  talk.host.more_topics = {"shared.pub.aux-logs"};
  const Value sent =
      talk.send(Dialect(Api::describe_topic_partitions, 0), new_request(Api::describe_topic_partitions))
          .at(0)
          .request;
  EXPECT_THAT(texts_in(sent, *sent["Topics"].field().find("Name")),
              ElementsAre("acme.prod.items", "acme.prod.orders", "shared.pub.rates"));
}

TEST(Ontologies, OnlyTheRelayWritesItsOutput) {
  PolicySpec spec = two_tenants();
  spec.namespaces[0].ontologies = {
      {.notification_topic = "acme.prod.out", .error_topic = "acme.prod.errors"}};
  const std::shared_ptr<const Policy> policy = policy_of(spec);
  const Principal principal(policy, policy->clients().front());
  EXPECT_TRUE(
      std::holds_alternative<Refusal>(principal.resolve_topic(ClientNameView("out"), Operation::write)));
  EXPECT_TRUE(std::holds_alternative<Topic>(principal.resolve_topic(ClientNameView("out"), Operation::read)));
}

}  // namespace
}  // namespace tenantry
