// The streaming path gives what the rule table gives, however a frame arrives.
#include <gmock/gmock.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr size_t small = 20;
constexpr size_t large = RecordStream::small_frame + 1;

struct Subject {
  std::string written;
  std::string cluster_name;
  std::string id;
  ErrorCode refusal = ErrorCode::none;
};

/// A shape lists a message's topics: `a` and `b` are at home, `s` is shared, `x` foreign and `u` unknown.
Subject subject(char letter, bool by_id) {
  const ErrorCode refusal = by_id ? ErrorCode::unknown_topic_id : ErrorCode::topic_authorization_failed;
  switch (letter) {
    case 'a': return {"orders", "acme.prod.orders", orders_id};
    case 'b': return {"items", "acme.prod.items", items_id};
    case 's': return {"persistent://shared/pub/rates", "shared.pub.rates", rates_id};
    case 'x': return {"beta.prod.secret", "", foreign_id, refusal};
    default: return {"no.such.topic", "", unknown_id, refusal};
  }
}

/// A Produce request, or a Fetch or ShareFetch reply.
struct Case {
  Dialect dialect;
  std::string shape;
  size_t records;  // bytes in each topic's first partition
  bool unknown_tags = false;

  bool is_produce() const { return dialect.key() == Api::produce; }
  Peer sender() const { return is_produce() ? Peer::client : Peer::broker; }
  bool by_id() const { return dialect.key() == Api::share_fetch || dialect.version >= 13; }
  std::string title() const {
    return title_of(dialect) + ", topics '" + shape + "', " + std::to_string(records) + " bytes" +
           (unknown_tags ? ", unknown tags" : "");
  }

  Value& add_topic(Value& topics, const std::string& name, const std::string& id) const {
    Value& topic = topics.append();
    (by_id() ? topic["TopicId"] : topic.edit_items().front()).set(by_id() ? id : name);
    return topic;
  }

  void add_partitions(Value& topic) const {
    for (const int64_t index : {0, 1, 2}) {
      Value& partition = topic.edit_items().back().append();
      partition.edit_items().front().set(index);
      if (index < 2) partition["Records"].set(index == 0 ? std::string(records, '#') : "second");
      if (index == 2) partition["Records"].set_null();
      if (is_produce() || index != 1) continue;
      partition["CurrentLeader"]["LeaderId"].set(int64_t{1});
      partition[partition.find("AcquiredRecords") != nullptr ? "AcquiredRecords" : "AbortedTransactions"]
          .append();
      if (Value* text = partition.find("ErrorMessage")) text->set("acme.prod.orders-1, not beta.prod.secret");
    }
  }

  Value request() const {
    Value request = new_request(dialect.key());
    if (is_produce()) request["Acks"].set(int64_t{-1});
    if (is_produce()) request["TransactionalId"].set("writer");
    for (const char letter : shape) {
      const Subject about = subject(letter, by_id());
      Value& topic = add_topic(request[is_produce() ? "TopicData" : "Topics"], about.written, about.id);
      if (is_produce()) {
        add_partitions(topic);
      } else {
        topic["Partitions"].append();
      }
    }
    return request;
  }

  Value fetched() const {
    Value response = new_response(dialect.key());
    for (const char letter : shape) {
      const Subject about = subject(letter, by_id());
      if (about.refusal != ErrorCode::none) continue;
      add_partitions(add_topic(response["Responses"], about.cluster_name, about.id));
    }
    for (const int64_t broker : {1, 2}) {
      Value& endpoint = response["NodeEndpoints"].append();
      endpoint["NodeId"].set(broker);
      endpoint["Host"].set("secret-broker");
    }
    return response;
  }

  Value message() const { return is_produce() ? request() : fetched(); }
  std::string frame() const { return frame_of(message(), dialect, unknown_tags); }

  /// Brings a session to the point at which the frame is due, and returns where its bytes will go.
  std::string& start(Talk& talk) const {
    if (!is_produce()) talk.send(dialect, request());
    return is_produce() ? talk.to_broker : talk.to_client;
  }

  /// Nothing if nothing is forwarded. The stream puts an entry with no partitions in a refused topic's place,
  /// and a fetch's refusals first; neither means anything to the reader, so both are evened out.
  std::optional<Value> by_the_table() const {
    Talk talk;
    talk.host.learn_every_id();
    Exchange exchange(dialect, correlation_id);
    const Answers answers{.topic_ids = {unknown_id}};
    Context context{*talk.client_session.authenticator().session(), talk.host, exchange, answers};
    Value result = request();
    if (map_request(context, result)) return std::nullopt;
    if (!is_produce()) {
      result = fetched();
      map_response(context, result);
    }
    const std::string bytes = encoded(result, dialect);
    Reader reader(bytes);
    return evened_out(decode(reader, result.field(), dialect));
  }

  std::optional<Value> received(Talk& talk) const {
    EXPECT_EQ(talk.closed, "");
    if (!is_produce()) {
      Value reply = evened_out(talk.reply(dialect));
      EXPECT_EQ(talk.to_client, "");
      return reply;
    }
    EXPECT_EQ(talk.to_broker.find("secret"), std::string::npos);
    const std::vector<Forwarded> sent = talk.forwarded();
    EXPECT_LE(sent.size(), 1U);
    return sent.empty() ? std::nullopt : std::optional(evened_out(sent.front().request));
  }

  Value evened_out(Value message) const {
    Value::List& topics = message[is_produce() ? "TopicData" : "Responses"].edit_items();
    const auto partitions = [](const Value& topic) { return topic.items().back().items().size(); };
    std::erase_if(topics, [&](const Value& topic) { return partitions(topic) == 0; });
    if (!is_produce()) std::ranges::stable_sort(topics, {}, partitions);
    return message;
  }
};

void for_each_case(std::initializer_list<const char*> shapes, const std::function<void(const Case&)>& check) {
  for (const Api api : {Api::produce, Api::fetch, Api::share_fetch}) {
    for (const Dialect dialect : dialects_of(schema_of(api))) {
      for (const char* shape : shapes) {
        for (const Case& one : {Case{dialect, shape, small}, Case{dialect, shape, large},
                                Case{dialect, shape, small, true}, Case{dialect, shape, large, true}}) {
          if (one.unknown_tags && !dialect.flexible) continue;
          SCOPED_TRACE(one.title());
          check(one);
          if (testing::Test::HasFailure()) return;
        }
      }
    }
  }
}

/// Every position within a frame, but for those deep in a run of record bytes.
std::vector<size_t> cuts_in(std::string_view frame) {
  std::vector<size_t> cuts;
  for (size_t at = 1; at < frame.size(); ++at) {
    cuts.push_back(at);
    if (frame.substr(at - 1, 6) == "######") at = frame.find_first_not_of('#', at) - 3;
  }
  return cuts;
}

TEST(Stream, AgreesWithTheTableWholeByteByByteAndSpliced) {
  for_each_case({"", "a", "x", "ab", "as", "xa", "aub", "abx", "xu", "uaxsx"}, [](const Case& one) {
    const std::string frame = one.frame();
    const std::optional<Value> expected = one.by_the_table();
    Talk whole;
    one.start(whole);
    whole.feed(one.sender(), frame);
    EXPECT_EQ(whole.to_client.find(one.shape.find('x') == std::string::npos ? "secret" : "secret-broker"),
              std::string::npos);
    ASSERT_EQ(one.received(whole), expected);

    for (const bool splicing : {false, true}) {
      Talk talk;
      talk.splicing = splicing;
      const std::string& output = one.start(talk);
      size_t at = 0;
      for (const size_t cut : cuts_in(frame)) {
        talk.feed(one.sender(), std::string_view(frame).substr(at, cut - at));
        at = cut;
        ASSERT_FALSE(starts_with_frame(output)) << "complete after only " << at << " bytes";
      }
      talk.feed(one.sender(), std::string_view(frame).substr(at));
      ASSERT_EQ(one.received(talk), expected) << (splicing ? "spliced" : "byte by byte");
    }
  });
}

TEST(Stream, SplitInTwoAtAnyByteGivesTheSameBytes) {
  for_each_case({"axb"}, [](const Case& one) {
    if (one.unknown_tags != one.dialect.flexible) return;
    const std::string frame = one.frame();
    const std::string request = one.is_produce() ? "" : frame_of(one.request(), one.dialect);
    const auto split_at = [&](size_t cut) {
      Talk talk;
      talk.feed(Peer::client, request);
      talk.feed(one.sender(), std::string_view(frame).substr(0, cut));
      talk.feed(one.sender(), std::string_view(frame).substr(cut));
      return std::move(one.is_produce() ? talk.to_broker : talk.to_client);
    };
    const std::string whole = split_at(0);
    ASSERT_TRUE(starts_with_frame(whole));
    for (const size_t cut : cuts_in(frame)) ASSERT_TRUE(split_at(cut) == whole) << "split at " << cut;
  });
}

TEST(Stream, LargeFramesPassUnseenWheneverTheirLengthCanBeKnown) {
  for_each_case({"a", "ab", "as"}, [](const Case& one) {
    const std::string frame = one.frame();
    const size_t seen = one.is_produce() && one.records == large ? BatchHeader::size : 0;
    const size_t first_record = frame.find("######") + seen;
    Talk talk;
    talk.splicing = true;
    one.start(talk);
    talk.feed(one.sender(), std::string_view(frame).substr(0, first_record));
    talk.feed(one.sender(), std::string_view(frame).substr(first_record));
    const bool known = one.dialect.flexible || one.shape == "a" || (one.shape == "ab" && !one.is_produce());
    EXPECT_EQ(talk.spliced + seen >= one.records,
              (one.records == large || (one.is_produce() && one.shape == "a")) && known);
    EXPECT_EQ(one.received(talk), one.by_the_table());
  });
}

TEST(Stream, AProducerHearsOfEachPartitionInItsOwnOrder) {
  for_each_case({"a", "x", "xab", "aub", "abx", "uaxsx"}, [](const Case& one) {
    if (!one.is_produce()) return;
    Talk talk;
    talk.feed(Peer::client, one.frame());
    for (Forwarded& sent : talk.forwarded()) talk.accept({{sent.dialect, one.evened_out(sent.request)}});
    const Value reply = talk.reply(one.dialect);
    ASSERT_EQ(reply["Responses"].items().size(), one.shape.size()) << reply;
    for (size_t index = 0; index < one.shape.size(); ++index) {
      const Subject about = subject(one.shape[index], one.by_id());
      const Value& topic = reply["Responses"].items()[index];
      EXPECT_EQ(topic[one.by_id() ? "TopicId" : "Name"].text(), one.by_id() ? about.id : about.written);
      ASSERT_EQ(topic["PartitionResponses"].items().size(), 3U);
      for (const Value& partition : topic["PartitionResponses"].items()) {
        EXPECT_EQ(partition["ErrorCode"].error(), about.refusal);
      }
    }
  });
}

TEST(Stream, AMalformedFrameIsNeverCompleted) {
  for_each_case({"ab"}, [](const Case& one) {
    if (one.unknown_tags) return;
    const std::string payload = one.frame().substr(frame_length_size);
    const std::string request = one.is_produce() ? "" : frame_of(one.request(), one.dialect);
    const auto expect_failure = [&](std::string_view faulty) {
      Talk talk;
      talk.feed(Peer::client, request);
      talk.feed(one.sender(), framed(faulty));
      ASSERT_NE(talk.closed.find("malformed"), std::string::npos) << faulty.size() << " bytes";
      ASSERT_FALSE(starts_with_frame(one.is_produce() ? talk.to_broker : talk.to_client)) << faulty.size();
    };
    // Without tagged fields, what follows the name of a broker's last topic is passed on unread.
    const bool all_read = one.is_produce() || one.dialect.flexible;
    for (const size_t cut : cuts_in(payload)) {
      if (all_read || cut < payload.rfind("acme.prod.items")) expect_failure(payload.substr(0, cut));
    }
    if (all_read) expect_failure(payload + '\0');
  });
}

TEST(Stream, EndpointsThatOutgrowAStreamedReplyAreDropped) {
  for (const size_t records : {small, large}) {
    const Case one{Dialect(Api::fetch, 17), "a", records};
    Talk talk;
    talk.host.advertised = std::string(200, 'p');
    one.start(talk);
    const Value reply = talk.answer(one.dialect, one.fetched());
    EXPECT_EQ(reply["NodeEndpoints"].items().size(), records == small ? 1U : 0U);
    EXPECT_EQ(reply["Responses"], one.by_the_table().value()["Responses"]);
  }
}

TEST(Stream, PaddingFillsAGapOfAnySize) {
  // A tagged field's length takes a second byte at 128 and a third at 16384.
  for (const size_t first : {size_t{0}, size_t{16'300}}) {
    for (size_t gap = first; gap < first + 140; ++gap) {
      const Case one{Dialect(Api::produce, 13), "ax", large};
      Value request = one.request();
      request["TopicData"].edit_items()[1]["PartitionData"].edit_items()[0]["Records"].set(
          std::string(gap, '#'));
      Talk talk;
      talk.feed(Peer::client, frame_of(request, one.dialect));
      ASSERT_EQ(one.received(talk), one.by_the_table()) << gap;
    }
  }
}

TEST(Stream, ARefusedWriteThatWantsNoReplyClosesTheConnection) {
  for (const char* shape : {"a", "ax"}) {
    const Case one{Dialect(Api::produce, 9), shape, small};
    Value request = one.request();
    request["Acks"].set(int64_t{0});
    Talk talk;
    talk.feed(Peer::client, frame_of(request, one.dialect));
    EXPECT_THAT(talk.to_broker, HasSubstr("acme.prod.orders"));
    EXPECT_THAT(talk.to_broker, Not(HasSubstr("secret")));
    EXPECT_EQ(talk.client_session.replies_awaited(), 0U);
    EXPECT_EQ(talk.closed, one.shape == "a" ? "" : "a write with acks=0 was refused");
  }
}

}  // namespace
}  // namespace tenantry
