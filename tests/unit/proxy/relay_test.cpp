// Reading and writing: what is kept between reads, when a socket wakes its thread, and whole turns.
#include "proxy/connection/relay.h"

#include <gmock/gmock.h>

#include "proxy/connection/low_water.h"
#include "tests/unit/support/socket_pair.h"
#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

TEST(InputBuffer, AReadThatIsUsedUpIsNeverCopied) {
  InputBuffer buffer;
  const std::string_view fresh = "whole frames";
  EXPECT_EQ(buffer.join(fresh)->data(), fresh.data());
  buffer.keep({}, std::nullopt);
  EXPECT_TRUE(buffer.empty());
}

TEST(InputBuffer, TheRestOfAFrameIsGivenAgainOnlyOnceItIsLongEnough) {
  InputBuffer buffer;
  buffer.keep(buffer.join("done ab")->substr(5), 6);
  EXPECT_EQ(buffer.join("cd"), std::nullopt);
  EXPECT_EQ(buffer.join("efg"), "abcdefg");
}

TEST(InputBuffer, FramesThatWaitTheirTurnAreGivenInOrder) {
  InputBuffer buffer;
  buffer.keep(*buffer.join("one two thr"), std::nullopt);
  buffer.keep(buffer.join({})->substr(4), std::nullopt);
  EXPECT_EQ(buffer.join({}), "two thr");
  buffer.keep(buffer.join({})->substr(4), 5);
  EXPECT_EQ(buffer.size(), 3U);
  EXPECT_EQ(buffer.join("ee"), "three");
}

TEST(LowWater, ASocketNeverWaitsForMoreThanItsFrameOwes) {
  for (const size_t left : {1, 1000, 65'535, 65'536, 300'000, 100'000'000}) {
    EXPECT_LE(low_water::for_frame(left, false, false), left);
    EXPECT_LE(low_water::for_frame(left, true, false), left);
  }
  EXPECT_EQ(low_water::for_frame(0, false, false), 1U);
  EXPECT_EQ(low_water::for_frame(300'000, false, false), 300'000U);
}

TEST(LowWater, ACopiedReplyIsPassedOnWhileItArrives) {
  EXPECT_EQ(low_water::for_frame(200'000, true, false), 32'768U);
  EXPECT_EQ(low_water::for_frame(20'000, true, false), 20'000U);
}

TEST(LowWater, NothingGathersForAClientThatWaitsForEachReply) {
  EXPECT_FALSE(low_water::broker_has_enough(1, 100));
  EXPECT_TRUE(low_water::broker_has_enough(2, 100));
  EXPECT_FALSE(low_water::broker_has_enough(5, 200'000));
  EXPECT_FALSE(low_water::replies_may_gather(5, 5));
  EXPECT_FALSE(low_water::replies_may_gather(41, 40));
  EXPECT_TRUE(low_water::replies_may_gather(40, 40));
}

using std::chrono::microseconds;

class BrokerDistanceTest : public testing::Test {
 protected:
  /// Sends five requests together to a broker that serves them in turn.
  bool is_near_after(int bursts, microseconds on_the_way, microseconds for_each) {
    for (; bursts > 0; --bursts) {
      distance.note(0, 5, now);
      now += on_the_way;
      for (size_t left = 5; left > 0; --left) distance.note(left, left - 1, now += for_each);
    }
    return distance.is_near();
  }

  BrokerDistance distance;
  Clock::time_point now;
};

TEST_F(BrokerDistanceTest, APromptBrokerIsNearThoughSomeRepliesAreLate) {
  for (int turn = 0; turn < 10; ++turn)
    EXPECT_TRUE(is_near_after(1, microseconds(turn % 2 == 0 ? 100 : 50'000), microseconds(10)));
}

TEST_F(BrokerDistanceTest, ABrokerIsFarIfRequestsSpendTheirTimeOnTheWay) {
  EXPECT_FALSE(is_near_after(2, microseconds(500), microseconds(50)));
  EXPECT_FALSE(is_near_after(1, microseconds(500), microseconds(5'000)));  // one pause is no queue
  EXPECT_FALSE(is_near_after(1, microseconds(500), microseconds(50)));
}

TEST_F(BrokerDistanceTest, ABrokerThatIsSlowOverLargeRequestsIsNear) {
  EXPECT_TRUE(is_near_after(20, microseconds(50), microseconds(8'000)));
  EXPECT_FALSE(is_near_after(2, microseconds(5'000), microseconds(1'000)));
}

TEST_F(BrokerDistanceTest, AFarBrokerGetsAnotherTryNowAndThen) {
  EXPECT_FALSE(is_near_after(2, microseconds(500), microseconds(50)));
  for (int replies = 0; replies < 1024; ++replies) distance.note(5, 4, now);
  EXPECT_TRUE(distance.is_near());
  EXPECT_FALSE(is_near_after(1, microseconds(500), microseconds(50)));
  EXPECT_TRUE(is_near_after(1, microseconds(100), microseconds(10)));
}

class RelayTest : public testing::Test, private Relay::Owner {
 protected:
  static std::string metadata_of(const std::string& topic) {
    Value request = new_request(Api::metadata);
    request["Topics"].append()["Name"].set(topic);
    return frame_of(request, Dialect(Api::metadata, 9));
  }

  static std::string write_of(const std::string& records) {
    Value request = new_request(Api::produce);
    request["Acks"].set(int64_t{1});
    Value& topic = request["TopicData"].append();
    topic["Name"].set("orders");
    topic["PartitionData"].append()["Records"].set(records);
    return frame_of(request, Dialect(Api::produce, 9));
  }

  Relay::Progress run() { return relay.run(true); }

  Talk talk;
  SocketPair client;
  SocketPair broker;
  RelayBuffers buffers;
  Relay relay{*this, talk.host, talk.client_session, client.channel, broker.channel, buffers};
  std::vector<Step> steps;

 private:
  void on_step(Peer from, Step next) override {
    steps.push_back(std::move(next));
    relay.pause(from);
  }
  void on_replies_held(Clock::duration /*delay*/) override {}
};

TEST_F(RelayTest, ARequestGoesOnOnceItsLastByteHasCome) {
  const std::string frame = metadata_of("orders");
  client.send(std::string_view(frame).substr(0, frame.size() - 1));
  EXPECT_EQ(run(), Relay::Progress::some);
  EXPECT_TRUE(relay.is_within_request());
  EXPECT_EQ(broker.receive(), "");
  EXPECT_EQ(run(), Relay::Progress::none);

  client.send(std::string_view(frame).substr(frame.size() - 1));
  run();
  EXPECT_THAT(broker.receive(), testing::HasSubstr("acme.prod.orders"));
  EXPECT_FALSE(relay.is_within_request());
  EXPECT_TRUE(steps.empty());
}

TEST_F(RelayTest, ALookupHoldsTheRequestUntilItIsAnswered) {
  Value request = new_request(Api::metadata);
  request["Topics"].append()["TopicId"].set(orders_id);
  client.send(frame_of(request, Dialect(Api::metadata, 12)));
  run();
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(broker.receive(), "");
  EXPECT_TRUE(relay.has_work(Peer::client));

  talk.client_session.answer(Peer::client, talk.host.look_up(std::get<Lookup>(steps.front())));
  relay.resume(Peer::client);
  run();
  EXPECT_THAT(broker.receive(), testing::HasSubstr(orders_id));
}

TEST_F(RelayTest, ABrokerThatDoesNotReadPausesTheClientAndLosesNothing) {
  const std::string records(3'000'000, '#');
  const std::string frame = write_of(records);
  std::string_view unsent = frame;
  for (int turn = 0; turn < 50; ++turn) {
    unsent.remove_prefix(client.send(unsent));
    run();
  }
  EXPECT_FALSE(unsent.empty());
  EXPECT_LE(relay.backlog_bytes(), Channel::buffer_size);

  std::string received;
  for (int turn = 0; turn < 1000 && !starts_with_frame(received); ++turn) {
    received += broker.receive();
    unsent.remove_prefix(client.send(unsent));
    run();
  }
  EXPECT_NE(received.find(records), std::string::npos);
  EXPECT_EQ(talk.client_session.replies_awaited(), 1U);
}

TEST_F(RelayTest, AClientWithMuchToSayGivesOthersATurn) {
  std::string frames;
  for (int count = 0; count < 200; ++count)
    frames += frame_of(new_request(Api::api_versions), Dialect(Api::api_versions, 0));
  client.send(frames);
  EXPECT_EQ(run(), Relay::Progress::unfinished);
  EXPECT_TRUE(relay.has_work(Peer::client));
}

TEST_F(RelayTest, AReplyThatNothingAskedForReachesNoClient) {
  broker.send(framed("another tenant's"));
  run();
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(std::get<step::Close>(steps.front()).reason, "the broker sent a reply that nothing asked for");
  EXPECT_EQ(client.receive(), "");
}

}  // namespace
}  // namespace tenantry
