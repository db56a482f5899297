// A Produce request that repeats known names gives what the stream gives, and never outlives a verdict.
#include <gmock/gmock.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using testing::ElementsAre;

struct Name {
  std::string written;
  std::string id;
};

const Name orders{"orders", orders_id};
const Name items{"items", items_id};
const Name rates{"persistent://shared/pub/rates", rates_id};
const Name secret{"beta.prod.secret", foreign_id};
const Name read_only{"shared.aux.logs", unlisted_id};
const Name orders_in_full{"acme.prod.orders", orders_id};

Value write_to(const std::vector<Name>& names, const char* transaction = nullptr, size_t records = 5) {
  Value request = new_request(Api::produce);
  request["Acks"].set(int64_t{-1});
  if (transaction != nullptr) request["TransactionalId"].set(transaction);
  for (const Name& name : names) {
    Value& topic = request["TopicData"].append();
    topic["Name"].set(name.written);
    topic["TopicId"].set(name.id);
    topic["PartitionData"].append()["Records"].set(std::string(records, '#'));
    topic["PartitionData"].append()["Records"].set_null();
  }
  return request;
}

/// Gives the errors that the client hears, when the broker accepts all that reaches it.
std::set<ErrorCode> complete(Talk& talk, Dialect dialect, const Value& request) {
  std::vector<Forwarded> sent = talk.send(dialect, request);
  for (Forwarded& one : sent) {
    std::erase_if(one.request["TopicData"].edit_items(),
                  [](const Value& topic) { return topic["PartitionData"].items().empty(); });
  }
  talk.accept(sent);
  return errors_in(talk.reply(dialect));
}

void teach(Talk& talk, Dialect dialect) {
  talk.host.learn_every_id();
  ASSERT_THAT(complete(talk, dialect, write_to({orders, items, rates}, "writer")), ElementsAre());
  // The cache learns nothing from a request with a topic whose producer ids are rewritten.
  ASSERT_THAT(complete(talk, dialect, write_to({orders, items}, "writer")), ElementsAre());
}

/// What a connection that knows the names must do as a new one does.
void expect_as_if_new(Dialect dialect, const std::string& frame, size_t cut = 0, bool splicing = false) {
  Talk fresh;
  fresh.host.learn_every_id();
  Talk taught;
  teach(taught, dialect);
  taught.splicing = splicing;
  fresh.feed(Peer::client, frame);
  taught.feed(Peer::client, std::string_view(frame).substr(0, cut));
  ASSERT_FALSE(starts_with_frame(taught.to_broker));
  taught.feed(Peer::client, std::string_view(frame).substr(cut));
  ASSERT_EQ(taught.closed.substr(0, taught.closed.find(':')), fresh.closed.substr(0, fresh.closed.find(':')));
  ASSERT_EQ(starts_with_frame(taught.to_broker), starts_with_frame(fresh.to_broker));
  ASSERT_EQ(taught.client_session.replies_awaited(), fresh.client_session.replies_awaited());
  ASSERT_EQ(taught.to_broker.find("secret"), std::string::npos);
  if (!starts_with_frame(fresh.to_broker)) return;
  const std::vector<Forwarded> expected = fresh.forwarded();
  ASSERT_EQ(taught.forwarded().at(0).request, expected.at(0).request);
  if (fresh.client_session.replies_awaited() == 0) return;
  fresh.accept(expected);
  taught.accept(expected);
  ASSERT_EQ(taught.to_client, fresh.to_client);
}

void for_each_version(const std::function<void(Dialect)>& check) {
  for (const Dialect dialect : dialects_of(schema_of(Api::produce))) {
    SCOPED_TRACE(title_of(dialect));
    if (dialect.version >= 3) check(dialect);
    if (testing::Test::HasFailure()) return;
  }
}

TEST(ProduceCache, TakesEveryVersionThatCarriesBatches) {
  for_each_version([](Dialect dialect) {
    Exchange exchange(dialect, 1);
    exchange.names = {{Kind::topic, ClusterName("acme.prod.orders"), ClientName("orders")}};
    ProduceCache known;
    known.learn(exchange, {{orders_id}});
    const std::string body = encoded(write_to({orders}), dialect);
    Output output;
    Reader reader(body);
    EXPECT_TRUE(known.begin({}, reader, true, exchange, output));
    known.forget();
    output.clear();
    reader = Reader(body);
    EXPECT_FALSE(known.begin({}, reader, true, exchange, output));
    EXPECT_TRUE(output.empty());
  });
}

/// The stream pads a large frame with several topics, so an exact length shows which of the two took it.
TEST(ProduceCache, TakesOverFromTheStreamUntilAnotherRequestComes) {
  const Dialect dialect(Api::produce, 9);
  const std::string frame = frame_of(write_to({orders, items}, nullptr, RecordStream::small_frame), dialect);
  const size_t exact = frame.size() + 2 * std::string("acme.prod.").size();
  Talk talk;
  const auto forwarded_size = [&] {
    talk.to_broker.clear();
    talk.feed(Peer::client, frame);
    return talk.to_broker.size();
  };
  EXPECT_GT(forwarded_size(), exact);
  EXPECT_EQ(forwarded_size(), exact);
  talk.feed(Peer::client, frame_of(new_request(Api::api_versions), Dialect(Api::api_versions, 0)));
  EXPECT_GT(forwarded_size(), exact);
}

TEST(ProduceCache, AgreesWithTheStream) {
  const std::vector<std::vector<Name>> shapes{
      {},       {orders},         {rates, items, orders}, {orders, orders},
      {secret}, {orders, secret}, {orders, read_only}};
  for_each_version([&](Dialect dialect) {
    for (const std::vector<Name>& names : shapes) {
      for (const char* transaction : {static_cast<const char*>(nullptr), "", "writer", "another", "orders"}) {
        expect_as_if_new(dialect, frame_of(write_to(names, transaction), dialect));
      }
      Value request = write_to(names, nullptr, 3000);
      expect_as_if_new(dialect, frame_of(request, dialect, dialect.flexible));
      request["Acks"].set(int64_t{0});
      expect_as_if_new(dialect, frame_of(request, dialect));
    }
  });
}

TEST(ProduceCache, AgreesWithTheStreamOnAFrameThatIsSplitCutShortOrAlteredAtAnyByte) {
  for (const int16_t version : std::initializer_list<int16_t>{8, 9, 13}) {
    const Dialect dialect(Api::produce, version);
    const std::string frame = frame_of(write_to({orders, items}, "writer"), dialect);
    const std::string payload = frame.substr(frame_length_size);
    const size_t body_start = payload.find("writer");
    expect_as_if_new(dialect, framed(payload + '\0'));
    for (size_t at = 0; at < payload.size() && !HasFailure(); ++at) {
      SCOPED_TRACE(title_of(dialect) + " at byte " + std::to_string(at));
      expect_as_if_new(dialect, frame, at + frame_length_size);
      expect_as_if_new(dialect, framed(payload.substr(0, at)));
      std::string altered = payload;
      altered[at] = static_cast<char>(altered[at] ^ 1);
      if (at >= body_start) expect_as_if_new(dialect, framed(altered));
    }
  }
}

TEST(ProduceCache, OnePartitionStreamsFromAnyByteAndIsNeverCompletedIfMalformed) {
  for (const int16_t version : std::initializer_list<int16_t>{8, 9, 13}) {
    const Dialect dialect(Api::produce, version);
    Value request = write_to({orders});
    request["TopicData"].edit_items()[0]["PartitionData"].edit_items().pop_back();
    const std::string frame = frame_of(request, dialect);
    const size_t first_record = frame.find("#####");
    for (size_t at = 1; at < frame.size() && !HasFailure(); ++at) {
      SCOPED_TRACE(title_of(dialect) + " at byte " + std::to_string(at));
      for (const bool splicing : {false, true}) expect_as_if_new(dialect, frame, at, splicing);
      if (at < frame.find("client") + 7) continue;
      std::string altered = frame;
      altered[at] = static_cast<char>(altered[at] ^ 1);
      expect_as_if_new(dialect, altered, first_record + 1, true);
      expect_as_if_new(dialect, altered, frame.size() - 1);
    }
    expect_as_if_new(dialect, framed(frame.substr(frame_length_size) + '\0'), first_record);
    expect_as_if_new(dialect, frame_of(request, dialect, dialect.flexible), first_record);
    request["Acks"].set(int64_t{0});
    expect_as_if_new(dialect, frame_of(request, dialect), first_record);
  }
}

TEST(ProduceCache, ARefusedNameIsRefusedEveryTime) {
  for_each_version([](Dialect dialect) {
    Talk talk;
    teach(talk, dialect);
    for (const Name& refused : {secret, secret, read_only, read_only})
      EXPECT_EQ(complete(talk, dialect, write_to({orders, refused})).size(), 1U);
  });
}

TEST(ProduceCache, ANameIsNotTakenForAnId) {
  Talk talk;
  talk.host.learn_every_id();
  ASSERT_THAT(complete(talk, Dialect(Api::produce, 12), write_to({{foreign_id, zero_id}})), ElementsAre());
  ASSERT_THAT(complete(talk, Dialect(Api::produce, 13), write_to({orders})), ElementsAre());
  EXPECT_EQ(talk.send(Dialect(Api::produce, 13), write_to({secret})).size(), 0U);
}

TEST(ProduceCache, ASecondSpellingLeavesTheFirstUsable) {
  const Dialect dialect(Api::produce, 9);
  Talk talk;
  teach(talk, dialect);
  complete(talk, dialect, write_to({orders_in_full}));
  EXPECT_EQ(talk.send(dialect, write_to({orders})).size(), 1U);
}

TEST(ProduceCache, AVerdictEndsWithItsPolicyEvenInTheMiddleOfAFrame) {
  const Dialect dialect(Api::produce, 9);
  const std::string frame = frame_of(write_to({orders}), dialect);
  PolicySpec pinned = two_tenants();
  pinned.namespaces.front().pins["orders"] = "legacy";
  for (const size_t cut : {frame.size(), frame.size() - 1}) {
    Talk talk;
    talk.feed(Peer::client, std::string_view(frame).substr(0, cut));
    talk.host.replace_policy(policy_of(pinned));
    ASSERT_EQ(talk.client_session.authenticator().follow_policy(), std::nullopt);
    talk.feed(Peer::client, std::string_view(frame).substr(cut));
    talk.to_broker.clear();
    EXPECT_EQ(talk.send(dialect, write_to({orders})).at(0).request["TopicData"].items().at(0)["Name"].text(),
              "legacy");
  }
}

TEST(ProduceCache, MoreTopicsThanItHoldsAreAllRenamed) {
  const Dialect dialect(Api::produce, 9);
  Talk talk;
  for (size_t index = 0; index < 5 * ProduceCache::capacity; ++index) {
    const std::string name = "topic-" + std::to_string(index / 2 % (ProduceCache::capacity + 3));
    const std::vector<Forwarded> sent = talk.send(dialect, write_to({{name, zero_id}}));
    ASSERT_EQ(sent.at(0).request["TopicData"].items().at(0)["Name"].text(), "acme.prod." + name);
    talk.accept(sent);
    ASSERT_EQ(talk.reply(dialect)["Responses"].items().at(0)["Name"].text(), name);
  }
}

}  // namespace
}  // namespace tenantry
