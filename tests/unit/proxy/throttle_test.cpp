// What a session does about each rate.
#include <gmock/gmock.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

std::shared_ptr<const Policy> with_quota(const Quota& quota, Scope scope = Scope::space) {
  PolicySpec spec = two_tenants();
  (scope == Scope::client  ? spec.clients.front().quota
   : scope == Scope::space ? spec.namespaces.front().quota
                           : spec.tenants["acme"].quota) = quota;
  return policy_of(std::move(spec));
}

/// As other connections would.
void spend(Talk& talk, QuotaType type, int64_t tokens) {
  talk.host.quota_accounts().spend(talk.client_session.authenticator().session()->principal, type, tokens,
                                   talk.host.time);
}

/// Gives what then reaches the broker.
std::vector<Forwarded> after(Talk& talk, Clock::duration time) {
  talk.host.time += time;
  talk.feed(Peer::client, "");
  talk.feed(Peer::broker, "");
  return talk.forwarded();
}

/// For a request that must pass at once, and that the broker accepts.
Value call(Talk& talk, Dialect dialect, const Value& request) {
  talk.accept(talk.send(dialect, request));
  return talk.reply(dialect);
}

Value of_group(Api api) {
  Value request = new_request(api);
  request["GroupId"].set("readers");
  return request;
}

Value new_topics(std::initializer_list<std::pair<const char*, int64_t>> topics) {
  Value request = new_request(Api::create_topics);
  for (const auto& [name, partitions] : topics) {
    Value& topic = request["Topics"].append();
    topic["Name"].set(name);
    topic["NumPartitions"].set(partitions);
  }
  return request;
}

Value fetch_of_orders() {
  Value request = new_request(Api::fetch);
  request["MinBytes"].set(int64_t{1} << 20U);
  Value& topic = request["Topics"].append();
  topic["Topic"].set("orders");
  topic["Partitions"].append();
  return request;
}

TEST(Throttle, AFetchIsCutToTheQuota) {
  Talk talk(with_quota({.fetch_bytes_per_second = 1000}));
  const Value sent = talk.send({Api::fetch, 12}, fetch_of_orders()).at(0).request;
  EXPECT_EQ(sent["MaxBytes"].number(), 1000);
  EXPECT_EQ(sent["MinBytes"].number(), 1000);
}

TEST(Throttle, AFetchThatWouldWaitTooLongIsAnsweredEmpty) {
  const Dialect dialect(Api::fetch, 12);
  Talk talk(with_quota({.fetch_bytes_per_second = 1000}));
  spend(talk, QuotaType::fetch, 1'000'000);
  EXPECT_TRUE(talk.send(dialect, fetch_of_orders()).empty());
  EXPECT_EQ(talk.to_client, "");
  talk.host.time += 10s;
  talk.feed(Peer::client, "");
  const Value reply = talk.reply(dialect);
  EXPECT_EQ(reply["ThrottleTimeMs"].number(), 2000);
  EXPECT_TRUE(reply["Responses"].items().empty() && errors_in(reply).empty() && talk.to_broker.empty());
}

TEST(Throttle, RequestsAreToldToWaitAndThenHeldAtEachScope) {
  const Dialect dialect(Api::list_groups, 4);
  const Value request = new_request(Api::list_groups);
  for (const Scope scope : {Scope::client, Scope::space, Scope::tenant}) {
    Talk talk(with_quota({.requests_per_second = 2}, scope));
    for (const int64_t advice : {0, 0, 500})
      EXPECT_EQ(call(talk, dialect, request)["ThrottleTimeMs"].number(), advice);
    EXPECT_THAT(talk.send(dialect, request), IsEmpty());
    EXPECT_THAT(after(talk, 499ms), IsEmpty());
    EXPECT_THAT(after(talk, 1ms), SizeIs(1));
  }
}

TEST(Throttle, ARequestThatOneScopeHoldsCostsTheOthersNothing) {
  PolicySpec spec = two_tenants();
  spec.clients.front().quota.requests_per_second = 1000;
  spec.tenants["acme"].quota.requests_per_second = 1;
  Talk talk(policy_of(std::move(spec)));
  spend(talk, QuotaType::request, 100);
  EXPECT_THAT(talk.send({Api::list_groups, 4}, new_request(Api::list_groups)), IsEmpty());
  EXPECT_THAT(after(talk, 5s), IsEmpty());
  EXPECT_EQ(talk.host.quota_accounts().by_scope.front()->rates[QuotaType::request].bucket.spent(), 100);
}

TEST(Throttle, TheProxysOwnRepliesAdviseToo) {
  Talk talk(with_quota({.requests_per_second = 1}));
  spend(talk, QuotaType::request, 1);
  EXPECT_EQ(call(talk, {Api::api_versions, 3}, new_request(Api::api_versions))["ThrottleTimeMs"].number(),
            1000);
  after(talk, 1s);
  EXPECT_EQ(call(talk, {Api::describe_acls, 2}, new_request(Api::describe_acls))["ThrottleTimeMs"].number(),
            1000);
}

TEST(Throttle, HeartbeatsAndCommitsCountButWaitUnderASecond) {
  for (const Api api : {Api::heartbeat, Api::consumer_group_heartbeat, Api::share_group_heartbeat,
                        Api::streams_group_heartbeat, Api::offset_commit, Api::share_acknowledge}) {
    const Dialect dialect(api, offered_versions(rule_of(api)).max);
    Talk talk(with_quota({.requests_per_second = 1}));
    spend(talk, QuotaType::request, 1000);
    for (int turn = 0; turn < 2; ++turn) {
      EXPECT_THAT(talk.send(dialect, of_group(api)), IsEmpty());
      const std::vector<Forwarded> sent = after(talk, 900ms);
      ASSERT_THAT(sent, SizeIs(1)) << dialect.api->name;
      talk.accept(sent);
      EXPECT_EQ(talk.reply(dialect)["ThrottleTimeMs"].number(), 0);
    }
    EXPECT_EQ(talk.host.quota_accounts().by_scope[1]->rates[QuotaType::request].bucket.spent(), 1002);
  }
}

TEST(Throttle, AHeartbeatDoesNotWaitLongerBehindOtherRequests) {
  const std::string other = frame_of(new_request(Api::list_groups), {Api::list_groups, 4});
  const std::string commit = frame_of(of_group(Api::offset_commit), {Api::offset_commit, 8});
  const std::string beat = frame_of(of_group(Api::heartbeat), {Api::heartbeat, 4});
  Talk talk(with_quota({.requests_per_second = 1}));
  spend(talk, QuotaType::request, 1000);
  talk.feed(Peer::client, other + commit + commit + beat + other + other);
  EXPECT_THAT(after(talk, 900ms), SizeIs(4));
  // The rest go one at a time, since a heartbeat may be waiting unread.
  EXPECT_THAT(after(talk, 900ms), SizeIs(1));
  talk.feed(Peer::client, beat);
  EXPECT_THAT(talk.forwarded(), SizeIs(2));
}

TEST(Throttle, OnlyNewProducerIdsAreCharged) {
  const Dialect dialect(Api::init_producer_id, 4);
  Talk talk(with_quota({.producer_ids_per_minute = 1}));
  const auto ask = [&](int64_t epoch) {
    Value request = new_request(Api::init_producer_id);
    request["TransactionalId"].set("writer");
    Value response = new_response(Api::init_producer_id);
    response["ProducerEpoch"].set(epoch);
    ASSERT_THAT(talk.send(dialect, request), SizeIs(1));
    talk.feed(Peer::broker, frame_of(response, dialect));
  };
  for (const auto& [epoch, advice] : {std::pair(0, 0), {1, 0}, {0, 2000}, {1, 0}}) {
    ask(epoch);
    EXPECT_EQ(talk.reply(dialect)["ThrottleTimeMs"].number(), advice);
  }
  ask(0);
  after(talk, 59s);
  EXPECT_EQ(talk.to_client, "");
  after(talk, 1s);
  EXPECT_NE(talk.to_client, "");
}

TEST(PartitionChanges, ATopicOfAnySizePassesUntilTheQuotaIsUsedUp) {
  const Dialect dialect(Api::create_topics, 6);
  Talk talk(with_quota({.partition_changes_per_minute = 6}));
  Value dry_run = new_topics({{"a", 99}, {"b", 99}});
  dry_run["ValidateOnly"].set(int64_t{1});
  EXPECT_THAT(errors_in(call(talk, dialect, dry_run)), IsEmpty());
  const Value reply = call(talk, dialect, new_topics({{"a", 5}, {"b", 3}, {"orders", 9}, {"c", 1}}));
  std::vector<ErrorCode> errors;
  for (const Value& topic : reply["Topics"].items()) errors.push_back(topic["ErrorCode"].error());
  EXPECT_THAT(errors, ElementsAre(ErrorCode::none, ErrorCode::none, ErrorCode::none,
                                  ErrorCode::throttling_quota_exceeded));
  EXPECT_EQ(reply["ThrottleTimeMs"].number(), 30'000);
  after(talk, 20s);
  EXPECT_EQ(call(talk, dialect, new_topics({{"c", 1}}))["ThrottleTimeMs"].number(), 10'000);
  after(talk, 10s);
  EXPECT_THAT(errors_in(call(talk, dialect, new_topics({{"c", 1}}))), IsEmpty());
}

TEST(PartitionChanges, WhatTheBrokerRefusesIsGivenBack) {
  const Dialect dialect(Api::create_topics, 4);
  Talk talk(with_quota({.partition_changes_per_minute = 6}));
  const Value sent = talk.send(dialect, new_topics({{"huge", INT32_MAX}})).at(0).request;
  const Value reply = talk.answer(dialect, refusal_reply(dialect, sent, {ErrorCode::invalid_partitions}));
  EXPECT_EQ(reply["ThrottleTimeMs"].number(), 0);
  EXPECT_EQ(call(talk, dialect, new_topics({{"a", 6}}))["ThrottleTimeMs"].number(), 0);
}

TEST(PartitionChanges, AnOldVersionIsServedAndThenMuted) {
  Talk talk(with_quota({.partition_changes_per_minute = 6}));
  const Value reply = call(talk, {Api::create_topics, 5}, new_topics({{"a", 7}, {"b", 1}}));
  EXPECT_THAT(errors_in(reply), IsEmpty());
  EXPECT_EQ(reply["ThrottleTimeMs"].number(), 20'000);
  EXPECT_THAT(talk.send({Api::list_groups, 4}, new_request(Api::list_groups)), IsEmpty());
  EXPECT_THAT(after(talk, 19s), IsEmpty());
  EXPECT_THAT(after(talk, 1s), SizeIs(1));
}

TEST(TopicMeter, CountsWritesOnEveryPathAndFetches) {
  for (const int16_t version : {int16_t{7}, int16_t{13}}) {
    Talk talk;
    Value write = new_request(Api::produce);
    write["Acks"].set(int64_t{1});
    Value& written = write["TopicData"].append();
    written["Name"].set("orders");
    written["TopicId"].set(orders_id);
    written["PartitionData"].append()["Records"].set(std::string(10'000, '#'));
    for (int turn = 0; turn < 3; ++turn) call(talk, {Api::produce, version}, write);

    const Dialect dialect(Api::fetch, version);
    Value response = new_response(Api::fetch);
    Value& fetched = response["Responses"].append();
    fetched["Topic"].set("acme.prod.orders");
    fetched["TopicId"].set(orders_id);
    fetched["Partitions"].append()["Records"].set(std::string(5000, '#'));
    talk.send(dialect, new_request(Api::fetch));
    talk.answer(dialect, response);

    ASSERT_THAT(talk.host.topic_bytes.topics(), SizeIs(1));
    const TopicBytes bytes = talk.host.topic_bytes.topics().at("acme.prod.orders");
    EXPECT_EQ(bytes.produced / 100, 300);
    EXPECT_EQ(bytes.fetched / 100, 50);
  }
}

TEST(TopicMeter, KeepsTheHeaviestAmongAnyNumber) {
  TopicMeter meter;
  meter.add("heavy", {.fetched = 2});
  for (size_t index = 0; index < 3 * TopicMeter::capacity; ++index)
    meter.add(std::to_string(index), {.produced = 1});
  EXPECT_LE(meter.topics().size(), TopicMeter::capacity);
  EXPECT_EQ(meter.topics().at("heavy").fetched, 2);
}

}  // namespace
}  // namespace tenantry
