// What a connection decides apart from its bytes: deadlines, the broker link, look-ups and replies' order.
#include <gmock/gmock.h>

#include "proxy/connection/broker_choice.h"
#include "proxy/connection/deadlines.h"
#include "proxy/connection/lookups.h"
#include "tests/unit/support/stand_in_host.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class DeadlinesTest : public testing::Test {
 protected:
  static Clock::time_point at(Clock::duration time) { return Clock::time_point(1h) + time; }
  /// Empty if the connection may stay.
  std::string check(Clock::duration time, const Activity& activity = {}) {
    return deadlines.check(activity, Limits{}, at(time)).value_or(Timeout{}).reason;
  }

  Deadlines deadlines{at(0s)};
};

TEST_F(DeadlinesTest, AClientThatWaitsForTheBrokerOrItsQuotaIsNotIdle) {
  EXPECT_EQ(check(599s), "");
  EXPECT_THAT(check(600s), HasSubstr("idle_seconds"));
  EXPECT_EQ(check(600s, {.throttled_until = at(1s)}), "");
  EXPECT_EQ(check(1h, {.awaits_reply = true}), "");
  EXPECT_THAT(check(1h + 600s, {.awaits_reply = true}), HasSubstr("idle_seconds"));
}

TEST_F(DeadlinesTest, AnyByteKeepsAFrameAliveUnlessItTakesRoomFromOthers) {
  EXPECT_EQ(check(0s, {.client_owes_bytes = true}), "");
  EXPECT_EQ(check(29s, {.client_owes_bytes = true, .bytes_received = 1}), "");
  EXPECT_EQ(check(58s, {.client_owes_bytes = true, .request_holds_room = true, .bytes_received = 2}), "");
  EXPECT_THAT(check(59s, {.client_owes_bytes = true, .request_holds_room = true, .bytes_received = 3}),
              HasSubstr("in the middle of a frame"));
}

TEST_F(DeadlinesTest, AClientMustReadSomething) {
  EXPECT_EQ(check(0s, {.client_has_unread = true}), "");
  EXPECT_EQ(check(30s, {.client_has_unread = true, .bytes_sent = 1}), "");
  EXPECT_THAT(check(60s, {.client_has_unread = true, .bytes_sent = 1}), HasSubstr("it read nothing"));
}

TEST_F(DeadlinesTest, TheWaitForRoomCountsFromTheFirstTry) {
  deadlines.note_room(Peer::broker, true, at(0s));
  deadlines.note_room(Peer::broker, true, at(29s));
  EXPECT_EQ(check(29s), "");
  EXPECT_THAT(check(30s), HasSubstr("buffered_bytes"));
  deadlines.note_room(Peer::broker, false, at(30s));
  EXPECT_EQ(check(31s), "");
}

TEST_F(DeadlinesTest, AJobThatNeverAnswersEndsItsConnection) {
  deadlines.note_pause(Peer::client, at(0s));
  EXPECT_THAT(check(2min), HasSubstr("no answer"));
  deadlines.note_resumption(Peer::client);
  EXPECT_EQ(check(2min), "");
}

TEST(BrokerChoice, BootstrapConnectionsSpreadOverTheBrokersThatAnswer) {
  ClusterView view{.features = new_response(Api::api_versions)};
  for (const int32_t id : {1, 2, 3}) view.brokers[id].reachable = id != 2;
  EXPECT_THAT(brokers_to_try(view, std::nullopt, 0), ElementsAre(1, 3, 2));
  EXPECT_THAT(brokers_to_try(view, std::nullopt, 1), ElementsAre(3, 1, 2));
  EXPECT_THAT(brokers_to_try(view, 2, 7), ElementsAre(2));
  EXPECT_THAT(brokers_to_try(view, 4, 7), ElementsAre());
}

TEST(BrokerChoice, ALoginIsRenewedOnlyWithNothingInFlight) {
  using enum LinkAction;
  const Clock::time_point due(1h);
  InFlightRequests in_flight;
  EXPECT_EQ(next_link_action(due, due - 1s, in_flight, true), send);
  EXPECT_EQ(next_link_action(due, due, in_flight, true), log_in_again);
  EXPECT_EQ(next_link_action(due, due, in_flight, false), hold);
  in_flight.add(Exchange(Dialect(Api::produce, 9), 1), {});
  EXPECT_EQ(next_link_action(due, due - 1s, in_flight, true), send);
  EXPECT_EQ(next_link_action(due, due, in_flight, true), hold);
  in_flight.add(Exchange(Dialect(Api::fetch, 12), 2), {});
  EXPECT_EQ(next_link_action(due, due - 1s, in_flight, true), hold);
  EXPECT_EQ(next_link_action(Clock::time_point::max(), due, in_flight, true), send);
}

TEST(InFlightRequests, TheProxysOwnRepliesWaitForThoseBeforeThem) {
  InFlightRequests in_flight;
  Output to_client;
  in_flight.add_reply("first ", to_client);
  in_flight.add(Exchange(Dialect(Api::produce, 9), 2), {});
  in_flight.add_reply("third ", to_client);
  in_flight.add_reply(std::make_shared<const std::string>("fourth "), to_client);
  in_flight.add(Exchange(Dialect(Api::metadata, 9), 5), {});
  EXPECT_EQ(to_client.bytes(), "first ");
  EXPECT_EQ(in_flight.writes(), 1U);

  to_client.bytes() += "second ";
  in_flight.remove_oldest(to_client);
  EXPECT_EQ(to_client.bytes(), "first second third fourth ");
  EXPECT_EQ(in_flight.oldest().exchange->correlation_id, 5);
  EXPECT_EQ(in_flight.writes(), 0U);
  in_flight.remove_oldest(to_client);
  EXPECT_EQ(in_flight.bytes(), 0U);
}

/// It finds nothing but a producer id, and gives each call the same fault.
class ScriptedSource final : public LookupSource {
 public:
  explicit ScriptedSource(std::string fault) : fault_(std::move(fault)) {}

  LookupResult look_up(const Lookup& lookup) {
    LookupResult result{.fault = "no answer"};
    start_lookup(*this, lookup, [&](LookupResult given) { result = std::move(given); });
    return result;
  }

  void find_topics(const TopicLookup& /*lookup*/, Done<std::shared_ptr<const TopicList>> done) override {
    done(nullptr, fault_);
  }
  void find_producer_id(const std::string& /*transaction*/, Done<int64_t> done) override { done(42, fault_); }
  void read_batch_headers(const std::vector<BatchPlace>& places,
                          Done<std::vector<std::optional<BatchHeader>>> done) override {
    done(std::vector<std::optional<BatchHeader>>(fault_.empty() ? places.size() : 0), fault_);
  }
  void describe_producers(const ProducerLookup& /*lookup*/, Done<ProducerStates> done) override {
    done({}, fault_);
  }
  void list_groups(std::function<void(const std::string&)> done) override { done(fault_); }
  void clear_deletions(const DeletionLookup& /*lookup*/,
                       std::function<void(const DeletionBlockers&)> done) override {
    done({});
  }
  void change_team(const TeamCall& call, std::function<void(std::shared_ptr<const Value>)> done) override {
    done(call.request);
  }

 private:
  std::string fault_;
};

TEST(Lookups, WhatIsNotFoundIsAnsweredTooSoThatNoRuleAsksTwice) {
  ScriptedSource source("");
  EXPECT_THAT(source.look_up(TopicLookup{{unknown_id}}).answers.topic_ids, ElementsAre(unknown_id));
  EXPECT_EQ(source.look_up(BatchLookup{{{.partition = {1, 0}}}}).answers.stored_batches.size(), 1U);
  EXPECT_EQ(source.look_up(TransactionLookup{ClusterName("tx")})
                .answers.transactions.at(ClusterName("tx"))
                .producer_id,
            42);
}

TEST(Lookups, AFaultEndsTheConnectionUnlessTheRuleHasAnErrorForIt) {
  ScriptedSource source("it is silent");
  EXPECT_EQ(source.look_up(TopicLookup{{orders_id}}).fault, "cannot look topics up: it is silent");
  EXPECT_THAT(source.look_up(BatchLookup{{{.partition = {1, 0}}}}).fault, HasSubstr("it is silent"));
  const LookupResult result = source.look_up(TransactionLookup{ClusterName("tx")});
  EXPECT_EQ(result.fault, "");
  EXPECT_EQ(result.answers.transactions.at(ClusterName("tx")).fault, "it is silent");
  EXPECT_EQ(result.answers.transactions.at(ClusterName("tx")).producer_id, -1);
}

}  // namespace
}  // namespace tenantry
