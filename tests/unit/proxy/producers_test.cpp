// Producer ids in batches, and writes that the broker takes for duplicates.
#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"
#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

const Dialect by_name(Api::produce, 9);
const Dialect produce_by_id(Api::produce, 13);

std::vector<Forwarded> write(Talk& talk, Dialect dialect, const std::string& topic, const Batch& batch) {
  Value request = new_request(Api::produce);
  request["Acks"].set(int64_t{-1});
  if ((batch.attributes & transactional) != 0) request["TransactionalId"].set("tx");
  Value& entry = request["TopicData"].append();
  entry[dialect.version == produce_by_id.version ? "TopicId" : "Name"].set(topic);
  entry["PartitionData"].append()["Records"].set(batch.bytes());
  return talk.send(dialect, request);
}

/// The producer id that reaches the broker, in a batch that must be whole and right in all else.
int64_t id_sent(Talk& talk, Dialect dialect, const std::string& topic, Batch batch = {}) {
  const std::vector<Forwarded> sent = write(talk, dialect, topic, batch);
  const std::string_view records =
      sent.at(0).request["TopicData"].items().at(0)["PartitionData"].items().at(0)["Records"].text();
  batch.producer_id = BatchHeader::at_start_of(records)->producer_id();
  EXPECT_EQ(records, batch.bytes());
  talk.accept(sent);
  talk.to_client.clear();
  return batch.producer_id;
}

ErrorCode acknowledge(Talk& talk, const Batch& batch, int64_t time, int64_t offset = 0) {
  const std::vector<Forwarded> sent = write(talk, produce_by_id, orders_id, batch);
  Value answer = refusal_reply(produce_by_id, sent.at(0).request, {});
  Value& partition = answer["Responses"].edit_items().at(0)["PartitionResponses"].edit_items().at(0);
  partition["LogAppendTimeMs"].set(time);
  partition["BaseOffset"].set(offset);
  const std::set<ErrorCode> errors = errors_in(talk.answer(produce_by_id, answer));
  return errors.empty() ? ErrorCode::none : *errors.begin();
}

TEST(ProducerIds, EachSpellingAndEachGuestIsAProducerOfItsOwn) {
  Talk talk;
  for (int round = 0; round < 2; ++round) {  // the second finds its names known
    for (int again = 0; again < 2; ++again) EXPECT_EQ(id_sent(talk, by_name, "orders"), 7);
    // Brokers keep sequences under these, so no release may change them.
    for (int again = 0; again < 2; ++again)
      EXPECT_EQ(id_sent(talk, by_name, "acme.prod.orders"), 8864567071828462000);
  }
  EXPECT_EQ(id_sent(talk, produce_by_id, orders_id), 7);
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(id_sent(talk, produce_by_id, rates_id), 5148267359182730867);
  EXPECT_GE(id_sent(talk, by_name, "shared.pub.rates", {.records = std::string(100'000, 'x')}),
            int64_t{1} << 62U);
  EXPECT_EQ(id_sent(talk, by_name, "shared.pub.rates", {.producer_id = -1}), -1);
}

TEST(ProducerIds, AGuestsTransactionKeepsOnlyTheIdThatItsCoordinatorGave) {
  Talk talk;
  talk.host.transaction.producer_id = 7;
  EXPECT_GE(id_sent(talk, by_name, "shared.pub.rates", {.producer_id = 8, .attributes = transactional}),
            int64_t{1} << 62U);
  EXPECT_EQ(id_sent(talk, by_name, "shared.pub.rates", {.attributes = transactional}), 7);
  const int lookups = talk.host.lookups;
  EXPECT_EQ(id_sent(talk, by_name, "shared.pub.rates", {.attributes = transactional}), 7);
  EXPECT_EQ(id_sent(talk, by_name, "acme.prod.orders", {.producer_id = 9, .attributes = transactional}), 9);
  EXPECT_EQ(talk.host.lookups, lookups);
}

TEST(ProducerIds, OffsetsAreCommittedOnlyUnderTheTransactionsOwn) {
  const Dialect dialect(Api::txn_offset_commit, 3);
  Value request = new_request(Api::txn_offset_commit);
  request["TransactionalId"].set("tx");
  request["GroupId"].set("g");
  request["ProducerId"].set(int64_t{7});
  Value& topic = request["Topics"].append();
  topic["Name"].set("orders");
  topic["Partitions"].append();
  Talk talk;
  talk.host.producers().add(7, "beta/prod");
  EXPECT_TRUE(talk.send(dialect, request).empty());
  EXPECT_EQ(errors_in(talk.reply(dialect)), std::set{ErrorCode::invalid_producer_id_mapping});
  talk.host.transaction = {.fault = "its coordinator is away"};
  EXPECT_TRUE(talk.send(dialect, request).empty());
  EXPECT_EQ(errors_in(talk.reply(dialect)), std::set{ErrorCode::coordinator_not_available});
  talk.host.transaction = {.producer_id = 8};
  request["ProducerId"].set(int64_t{8});
  EXPECT_EQ(talk.send(dialect, request).size(), 1U);
}

TEST(Duplicates, OnlyTheSameBatchIsAcknowledgedAsOne) {
  Talk talk;
  talk.host.learn_every_id();
  talk.host.stored_batch = Batch{}.header();
  EXPECT_EQ(acknowledge(talk, {.records = "another"}, -1), ErrorCode::none);
  EXPECT_EQ(talk.host.lookups, 0);
  EXPECT_EQ(acknowledge(talk, {}, 1000), ErrorCode::none);
  EXPECT_EQ(acknowledge(talk, {.records = "another"}, 1000), ErrorCode::unknown_producer_id);
  EXPECT_EQ(acknowledge(talk, {.records = "another", .time = -1}, -1), ErrorCode::unknown_producer_id);
  EXPECT_EQ(acknowledge(talk, {.records = "another", .attributes = transactional}, 1000),
            ErrorCode::invalid_topic_exception);
  talk.host.stored_batch.reset();
  EXPECT_EQ(acknowledge(talk, {}, 1000), ErrorCode::unknown_producer_id);
}

TEST(Duplicates, OnALogAppendTimeTopicOnlyTheFirstOfARunIsLookedUp) {
  Talk talk;
  talk.host.learn_every_id();
  talk.host.stored_batch = Batch{.attributes = append_time_flag, .time = 2000}.header();
  for (int32_t next = 0; next < 5; ++next)
    EXPECT_EQ(acknowledge(talk, {.sequence = next}, 2000, next), ErrorCode::none);
  EXPECT_EQ(talk.host.lookups, 1);
  EXPECT_EQ(acknowledge(talk, {.records = "another", .sequence = 3}, 2000, 3),
            ErrorCode::unknown_producer_id);
}

}  // namespace
}  // namespace tenantry
