// Each path does what its row says: editing a row changes the streams and the cache, and a row can answer.
#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"
#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Edits a row of the table in place, until the end of the scope.
class EditedRow {
 public:
  explicit EditedRow(Api api) : row(const_cast<ApiRule&>(rule_of(api))), original_(row) {}
  EditedRow(const EditedRow&) = delete;
  EditedRow& operator=(const EditedRow&) = delete;
  /// Assigning keeps the vectors' elements where the plans point to them.
  ~EditedRow() { row = original_; }

  FieldRule& request(Role role) { return *std::ranges::find(row.request, role, &FieldRule::role); }
  FieldRule& response(Role role) { return *std::ranges::find(row.response, role, &FieldRule::role); }

  ApiRule& row;

 private:
  ApiRule original_;
};

const Dialect produce_by_name(Api::produce, 9);
const Dialect produce_by_id(Api::produce, 13);

Value produce_request(Dialect dialect, const std::vector<std::string>& topics) {
  Value request = new_request(Api::produce);
  request["Acks"].set(int64_t{-1});
  for (const std::string& key : topics) {
    Value& topic = request["TopicData"].append();
    topic[dialect.version == produce_by_id.version ? "TopicId" : "Name"].set(key);
    topic["PartitionData"].append()["Records"].set(Batch{}.bytes());
  }
  return request;
}

/// The errors that a producer hears. It sends the request twice, so that the cache takes it if it can.
std::set<ErrorCode> errors_of_write(Dialect dialect, const Value& request) {
  Talk talk;
  const auto attempt = [&] {
    talk.accept(talk.send(dialect, request));
    return errors_in(talk.reply(dialect));
  };
  std::set<ErrorCode> errors = attempt();
  EXPECT_EQ(attempt(), errors);
  return errors;
}

TEST(TableDecides, TheRightThatAWriteNeeds) {
  for (const auto& [dialect, role, key] :
       {std::tuple(produce_by_name, Role::topic, std::string("shared.aux.logs")),
        std::tuple(produce_by_id, Role::topic_id, unlisted_id)}) {
    const Value request = produce_request(dialect, {key});
    EXPECT_THAT(errors_of_write(dialect, request), ElementsAre(ErrorCode::topic_authorization_failed));
    EditedRow edited(Api::produce);
    edited.request(role).operation = Operation::read;
    EXPECT_THAT(errors_of_write(dialect, request), IsEmpty());
  }
}

TEST(TableDecides, WhatBecomesOfATopicThatAWriteNamesTwice) {
  const Value names = produce_request(produce_by_name, {"orders", "acme.prod.orders"});
  const Value ids = produce_request(produce_by_id, {orders_id, orders_id});
  EXPECT_THAT(errors_of_write(produce_by_name, names), ElementsAre(ErrorCode::not_enough_replicas));
  EXPECT_THAT(errors_of_write(produce_by_name, produce_request(produce_by_name, {"orders", "orders"})),
              IsEmpty());
  Talk talk;
  talk.accept(talk.send(produce_by_id, ids));
  const Value reply = talk.reply(produce_by_id);
  for (const Value& topic : reply["Responses"].items()) {
    for (const Value& partition : topic["PartitionResponses"].items())
      EXPECT_EQ(partition["ErrorCode"].error(), ErrorCode::invalid_topic_exception);
  }

  EditedRow edited(Api::produce);
  edited.request(Role::topic).on_repeat = nullptr;
  edited.request(Role::topic_id).on_repeat = nullptr;
  EXPECT_THAT(errors_of_write(produce_by_name, names), IsEmpty());
  EXPECT_THAT(errors_of_write(produce_by_id, ids), IsEmpty());
}

TEST(TableDecides, WhetherAnEmptyTransactionalIdIsNone) {
  Value request = produce_request(produce_by_name, {"orders"});
  Talk talk;
  talk.send(produce_by_name, request);  // from here on, the cache knows the topic
  request["TransactionalId"].set("");
  EXPECT_EQ(talk.send(produce_by_name, request).at(0).request["TransactionalId"].text(), "");
  EditedRow edited(Api::produce);
  edited.request(Role::transaction).empty_is_null = false;
  EXPECT_EQ(talk.send(produce_by_name, request).at(0).request["TransactionalId"].text(), "acme.prod.");
}

TEST(TableDecides, WhoseProducerIdsAreRewritten) {
  const auto is_rewritten = [] {
    Talk talk;
    const std::string frame =
        frame_of(produce_request(produce_by_name, {"shared.pub.rates"}), produce_by_name);
    talk.feed(Peer::client, frame + frame);
    return talk.to_broker.find(Batch{}.bytes()) == std::string::npos;
  };
  EXPECT_TRUE(is_rewritten());
  EditedRow edited(Api::produce);
  edited.request(Role::records).batches = nullptr;
  EXPECT_FALSE(is_rewritten());
}

TEST(TableDecides, WhatAPlainProduceReplyGoesThrough) {
  EditedRow edited(Api::produce);
  edited.row.finish = [](Context& /*context*/, Value& response) {
    response["ThrottleTimeMs"].set(int64_t{42});
  };
  Talk talk;
  talk.accept(talk.send(produce_by_name, produce_request(produce_by_name, {"orders"})));
  EXPECT_EQ(talk.reply(produce_by_name)["ThrottleTimeMs"].number(), 42);
}

TEST(TableDecides, TheRightThatAFetchedTopicNeeds) {
  PolicySpec spec = two_tenants();
  spec.clients[0].grants[1].rights = {Action::produce};
  Names write_only = cluster_names;
  write_only.topic = "shared.aux.logs";
  write_only.topic_id = unlisted_id;
  for (const auto& [dialect, role] :
       {std::pair(Dialect(Api::fetch, 12), Role::topic), std::pair(Dialect(Api::fetch, 13), Role::topic_id),
        std::pair(Dialect(Api::share_fetch, 1), Role::topic_id)}) {
    const auto fault = [&, sample = Sample{dialect}] {
      Talk talk(policy_of(spec));
      talk.send(sample.dialect, sample.request(client_names));
      talk.feed(Peer::broker, frame_of(sample.response(write_only), sample.dialect));
      return talk.closed;
    };
    EXPECT_THAT(fault(), HasSubstr("may not read"));
    EditedRow edited(dialect.key());
    edited.response(role).operation = Operation::describe;
    EXPECT_EQ(fault(), "");
  }
}

TEST(TableDecides, ThatAForeignTopicInAFetchReplyEndsTheConnection) {
  const Sample fetch{Dialect(Api::fetch, 12)};
  Names foreign = cluster_names;
  foreign.topic = "beta.prod.secret";
  Value response = fetch.response(foreign);
  Talk talk;
  Exchange exchange(fetch.dialect, correlation_id);
  const Answers answers;
  Context context{*talk.client_session.authenticator().session(), talk.host, exchange, answers};
  EXPECT_THROW(map_response(context, response), MalformedMessage);
}

Value name_listed_topics(Context& context, const Value& /*request*/) {
  Value reply = new_response(Api::describe_acls);
  if (const std::shared_ptr<const TopicList> topics = context.topic_list({})) {
    context.for_each_listed(*topics, [&](const Topic& topic) {
      reply["Resources"].append()["ResourceName"].set(context.principal().listed_name_of(topic).text());
    });
  }
  return reply;
}

TEST(TableDecides, ARowAnswersAfterALookUpInItsTurn) {
  EditedRow edited(Api::describe_acls);
  edited.row.handling = Handling::local;
  edited.row.answer = name_listed_topics;
  const Sample offsets{Dialect(Api::list_offsets, 7)};
  const Sample acls{Dialect(Api::describe_acls, 3)};
  const std::string around = frame_of(offsets.request(client_names), offsets.dialect);

  Talk talk;
  talk.feed(Peer::client, around + frame_of(acls.request(client_names), acls.dialect) + around);
  EXPECT_EQ(talk.host.lookups, 1);
  EXPECT_EQ(talk.to_client, "");
  const std::vector<Forwarded> sent = talk.forwarded();
  ASSERT_EQ(sent.size(), 2U);
  talk.accept(sent);
  EXPECT_EQ(talk.reply(offsets.dialect)["Topics"].items().size(), 1U);
  const Value answer = talk.reply(acls.dialect);
  EXPECT_THAT(texts_in(answer, *answer["Resources"].field().find("ResourceName")),
              ElementsAre("items", "orders", "shared.pub.rates"));
  EXPECT_EQ(talk.reply(offsets.dialect)["Topics"].items().size(), 1U);
  EXPECT_EQ(talk.to_client, "");
}

}  // namespace
}  // namespace tenantry
