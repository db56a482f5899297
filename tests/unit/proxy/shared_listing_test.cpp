// Listings on a large cluster.
#include <gmock/gmock.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

class SharedListingTest : public testing::Test {
 protected:
  SharedListingTest() {
    talk.host.time += 1h;
    add_topics("beta.prod.t", SharedListing::many_topics);
  }

  void add_topics(const std::string& stem, size_t count) {
    for (size_t index = 0; index < count; ++index)
      talk.host.more_topics.push_back(stem + std::to_string(index));
  }

  /// Gives the names that the broker is asked for, or nothing if it is asked for all. It lacks `items`.
  std::optional<Names> list(int16_t version = 12) {
    const Dialect dialect(Api::metadata, version);
    Value request = new_request(Api::metadata);
    if (version > 0) request["Topics"].set_null();
    const Forwarded sent = talk.send(dialect, request).at(0);
    const bool for_all = sent.request["Topics"].is_null() || sent.dialect.version == 0;
    EXPECT_TRUE(for_all || sent.request["AllowAutoTopicCreation"].number() == 0);
    Names asked;
    for (const Value& topic : sent.request["Topics"].items()) asked.emplace_back(topic["Name"].text());
    Value response = new_response(Api::metadata);
    for (const std::string& name : for_all ? talk.host.more_topics : asked) {
      Value& topic = response["Topics"].append();
      topic["Name"].set(name);
      if (name == "acme.prod.items") topic["ErrorCode"].set(ErrorCode::unknown_topic_or_partition);
    }
    talk.feed(Peer::broker, frame_of(response, sent.dialect));
    const Value reply = talk.reply(dialect);
    listed.clear();
    for (const Value& topic : reply["Topics"].items()) listed.emplace_back(topic["Name"].text());
    return for_all ? std::nullopt : std::optional(asked);
  }

  Talk talk;
  Names listed;
};

TEST_F(SharedListingTest, FrequentListingsAskOnlyForWhatTheClientListsInEveryVersion) {
  EXPECT_EQ(list(), std::nullopt);
  for (int16_t version = 0; version <= 12; ++version) {
    EXPECT_EQ(list(version), (Names{"acme.prod.items", "acme.prod.orders", "shared.pub.rates"}));
    EXPECT_EQ(listed, (Names{"orders", "shared.pub.rates"}));
  }
  talk.host.time += 2s;
  EXPECT_EQ(list(), std::nullopt);
}

TEST_F(SharedListingTest, ATopicThatThisReplicaMadeShowsBeforeAnyListHasIt) {
  list();
  for (const std::string_view name : {"acme.prod.fresh", "acme.prod.orders", "beta.prod.secret_too"})
    talk.host.shared_listing().note_new_topic(ClusterNameView(name), talk.host.time);
  EXPECT_EQ(list(), (Names{"acme.prod.items", "acme.prod.orders", "shared.pub.rates", "acme.prod.fresh"}));
  for (int index = 0; index < 500; ++index)
    talk.host.shared_listing().note_new_topic(ClusterName("beta.prod." + std::to_string(index)),
                                              talk.host.time);
  EXPECT_EQ(list(), std::nullopt);
}

TEST_F(SharedListingTest, ASmallClusterAndTheOwnerOfMostTopicsGetFullListings) {
  add_topics("acme.prod.t", 2 * SharedListing::many_topics);
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(list(), std::nullopt);
  talk.host.more_topics.clear();
  EXPECT_EQ(list(), std::nullopt);
  const auto lookups = talk.host.lookups;
  for (int turn = 0; turn < 20; ++turn) EXPECT_EQ(list(), std::nullopt);
  EXPECT_EQ(talk.host.lookups, lookups);
}

TEST(SharedListing, ClientsThatComeTogetherToANewReplicaShareAList) {
  SharedListing shared;
  int full = 0;
  for (int client = 0; client < 1000; ++client) full += shared.is_wanted(Clock::time_point(1h)) ? 0 : 1;
  EXPECT_LT(full, 10);
}

}  // namespace
}  // namespace tenantry
