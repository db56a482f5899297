// Messages that are mapped off the worker, and what a connection remembers.
#include <gmock/gmock.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using testing::HasSubstr;

const Dialect describe_groups(Api::describe_groups, 5);
const Dialect create_partitions(Api::create_partitions, 3);
const Dialect heartbeat(Api::consumer_group_heartbeat, 1);

std::vector<std::string> column(const Value& array, std::string_view field) {
  std::vector<std::string> texts;
  for (const Value& entry : array.items()) texts.emplace_back(entry[field].text());
  return texts;
}

TEST(LargeMessages, KeepTheOrderOfRefusedAndAnsweredEntriesAcrossBatches) {
  Value request = new_request(Api::create_partitions);
  for (int index = 0; index < 30'000; ++index)
    request["Topics"].append()["Name"].set((index % 3 == 0 ? "beta.prod.t" : "t") + std::to_string(index));
  Talk talk;
  const std::vector<Forwarded> sent = talk.send(create_partitions, request);
  ASSERT_EQ(sent.at(0).request["Topics"].items().size(), 20'000U);
  Value answer = refusal_reply(create_partitions, sent[0].request, {ErrorCode::invalid_partitions});
  for (Value& result : answer["Results"].edit_items())
    result["ErrorMessage"].set("Topic " + std::string(result["Name"].text()) + " is unlike beta.prod.secret");

  const Value reply = talk.answer(create_partitions, answer);
  EXPECT_EQ(talk.jobs, 2);
  ASSERT_EQ(column(reply["Results"], "Name"), column(request["Topics"], "Name"));
  EXPECT_EQ(reply["Results"].items().at(29'997)["ErrorCode"].error(), ErrorCode::topic_authorization_failed);
  EXPECT_EQ(reply["Results"].items().back()["ErrorMessage"].text(), "Topic t29999 is unlike <withheld>");
  EXPECT_EQ(talk.host.account().frames.by_home, 0);
  EXPECT_EQ(talk.host.account().decoded.by_home, 0);
}

TEST(LargeMessages, AListingInBatchesHoldsOnlyTheClientsOwn) {
  const Dialect dialect(Api::list_groups, 4);
  Value answer = new_response(Api::list_groups);
  std::vector<std::string> own;
  for (int index = 0; index < 20'000; ++index) {
    answer["Groups"].append()["GroupId"].set((index % 2 == 0 ? "beta.prod.secret" : "acme.prod.g") +
                                             std::to_string(index));
    if (index % 2 == 1) own.push_back("g" + std::to_string(index));
  }
  Talk talk;
  talk.send(dialect, new_request(Api::list_groups));
  EXPECT_EQ(column(talk.answer(dialect, answer)["Groups"], "GroupId"), own);
}

TEST(LargeMessages, WaitWhileTheirHomeHasNoRoom) {
  Value request = new_request(Api::describe_groups);
  for (int index = 0; index < 20'000; ++index) request["Groups"].append().set("group");
  for (MemoryUse HomeAccount::*use : {&HomeAccount::frames, &HomeAccount::decoded}) {
    Talk talk;
    Reservation taken = talk.host.account().reserve(use);
    taken.resize(size_t{256} << 20U);
    EXPECT_TRUE(talk.send(describe_groups, request).empty());
    taken.resize(0);
    talk.feed(Peer::client, "");
    EXPECT_EQ(talk.forwarded().size(), 1U);
    EXPECT_GT(talk.host.account().decoded.by_home, 1'000'000) << "its names are kept until the reply";
  }
}

TEST(LargeMessages, OneWhoseRefusalsWouldOutgrowItsRoomIsGivenUp) {
  Value request = new_request(Api::delete_topics);
  for (int index = 0; index < 100'000; ++index) request["TopicNames"].append();
  Talk talk;
  EXPECT_THAT(
      [&] {
        talk.send({Api::delete_topics, 5}, request);
      },
      testing::ThrowsMessage<std::length_error>(HasSubstr("too much memory")));
}

TEST(LargeMessages, ANewPolicyWaitsUntilTheSessionIsGivenBack) {
  Talk talk;
  Authenticator& authenticator = talk.client_session.authenticator();
  const std::shared_ptr<SessionState> lent = authenticator.lend_session();
  const std::shared_ptr<const Policy> next = policy_of(two_tenants());
  talk.host.replace_policy(next);
  EXPECT_EQ(authenticator.follow_policy(), std::nullopt);
  EXPECT_EQ(&lent->principal.policy(), usual_policy().get());

  PolicySpec less = two_tenants();
  less.clients.front().grants.clear();
  talk.host.replace_policy(policy_of(less));
  EXPECT_NE(authenticator.follow_policy(), std::nullopt) << "a loss of rights does not wait";
  authenticator.take_session_back();
  EXPECT_EQ(&lent->principal.policy(), next.get());
}

TEST(Patterns, AreMatchedAgainOnlyWhenATopicThatTheyMatchComesOrGoes) {
  Talk talk;
  Value request = new_request(Api::consumer_group_heartbeat);
  request["GroupId"].set("g");
  request["SubscribedTopicRegex"].set("new.*");
  const auto beat = [&] {
    const std::vector<Forwarded> sent = talk.send(heartbeat, request);
    talk.accept(sent);
    return sent.back().request["SubscribedTopicNames"];
  };
  beat();
  request["MemberEpoch"].set(int64_t{1});
  request["SubscribedTopicRegex"].set_null();
  const int jobs = talk.jobs;

  talk.host.more_topics = {"beta.prod.new"};
  EXPECT_TRUE(beat().is_null());
  talk.host.replace_policy(policy_of(two_tenants()));
  ASSERT_EQ(talk.client_session.authenticator().follow_policy(), std::nullopt);
  EXPECT_TRUE(beat().is_null());
  EXPECT_EQ(talk.jobs, jobs) << "the pattern was not even compiled";

  talk.host.more_topics = {"acme.prod.unmatched"};
  EXPECT_TRUE(beat().is_null());
  talk.host.more_topics = {"acme.prod.new"};
  EXPECT_EQ(beat().items().at(0).text(), "acme.prod.new");
  talk.host.more_topics = {};
  const Value none = beat();
  EXPECT_TRUE(!none.is_null() && none.items().empty());
}

TEST(SessionState, ForgetsTheSpellingsThatItNeedsLeast) {
  Talk talk;
  SessionState& session = *talk.client_session.authenticator().session();
  const auto note = [&](const std::string& written, bool to_read) {
    Topic topic = std::get<Topic>(session.principal.resolve_topic(ClientNameView(written)));
    session.client_names.note(session.principal, topic, ClientNameView(written), to_read);
    return topic;
  };
  const Topic subscribed = note("acme.prod.orders", true);
  const Topic first = note("acme.prod.first", false);
  for (size_t index = 0; index < 2 * ClientNameCache::capacity; ++index)
    note("acme.prod." + std::to_string(index), false);
  const Topic last = note("acme.prod.last", false);
  EXPECT_EQ(session.client_names.of(session.principal, subscribed), "acme.prod.orders");
  EXPECT_EQ(session.client_names.of(session.principal, first), "first");
  EXPECT_EQ(session.client_names.of(session.principal, last), "acme.prod.last");
  EXPECT_LT(session.footprint(), size_t{3} << 20U);
}

TEST(SessionState, ForgetsTheIdsOfDeletedTopics) {
  StandInHost host(usual_policy());
  host.learn_every_id();
  TopicIdCache ids;
  ids.add(orders_id, ClusterName("acme.prod.orders"), host);
  for (int index = 0; index < 10'000; ++index)
    ids.add(std::to_string(index), ClusterName("acme.prod.deleted"), host);
  EXPECT_LT(ids.size(), 200U);
  EXPECT_NE(ids.name_of(orders_id), nullptr);
  EXPECT_NE(ids.name_of("9999"), nullptr);
}

}  // namespace
}  // namespace tenantry
