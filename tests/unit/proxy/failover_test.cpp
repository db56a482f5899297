// Listeners with several clusters: the choice of one, and what clients get there.
#include "proxy/services/failover.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "proxy/session/api_versions.h"
#include "tests/unit/support/batches.h"
#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class TwoClusters {
 public:
  /// Gives the active cluster at the end.
  size_t pass(Clock::duration time, bool near_answers, bool far_answers = true) {
    for (const Clock::time_point end = now + time; now < end;) {
      now += 100ms;
      if (near_answers) heard_at_[0] = now;
      if (far_answers) heard_at_[1] = now;
      failover.update(heard_at_, {}, now);
    }
    return failover.active();
  }

  Failover failover{2};
  Clock::time_point now{1h};

 private:
  std::array<Clock::time_point, 2> heard_at_{Clock::time_point::min(), Clock::time_point::min()};
};

TEST(Failover, SwitchesAfterASilenceAndReturnsAfterAnUnbrokenWhile) {
  TwoClusters site;
  for (int flaps = 0; flaps < 10; ++flaps) {
    EXPECT_EQ(site.pass(6900ms, false), 0U);
    site.pass(100ms, true);
  }
  EXPECT_EQ(site.pass(7s, false), 1U);
  site.pass(29s, true);
  site.pass(3s, false);
  EXPECT_EQ(site.pass(29s, true), 1U);
  EXPECT_EQ(site.pass(2s, true), 0U);
  EXPECT_EQ(site.failover.status(site.now).switches, 2U);
}

TEST(Failover, GoesOnlyToAClusterThatIsUpAndThenDoesNotWaitForItToSettle) {
  TwoClusters site;
  EXPECT_EQ(site.pass(1min, false, false), 0U);
  EXPECT_EQ(site.pass(100ms, false), 1U);
  EXPECT_EQ(site.pass(7s, true, false), 0U);
}

TEST(Failover, ItsOwnPauseIsNoClustersSilenceAndAPinOutranksAll) {
  TwoClusters site;
  site.pass(1s, true);
  site.now += 1min;
  EXPECT_EQ(site.pass(1s, false), 0U);
  site.failover.pin(0);
  EXPECT_EQ(site.pass(1min, false), 0U);
  site.failover.pin(std::nullopt);
  EXPECT_EQ(site.failover.active(), 1U);
}

constexpr int64_t handed_out = (int64_t{1} << 62U) + 123'456'789;
constexpr PartitionKey partition{1, 0};

/// One partition, with Kafka's checks of sequences. Each batch has one record.
class Leader {
 public:
  ProducerStates states() const {
    ProducerStates found;
    for (const auto& [id, last] : last_) found.states.push_back({id, 0, last.back()});
    return found;
  }

  bool append(int64_t id, int32_t sequence) {
    std::deque<int32_t>& last = last_[id];
    if (std::ranges::count(last, sequence) > 0) return true;
    if (!last.empty() && sequence != last.back() + 1) return false;
    last.push_back(sequence);
    if (last.size() > 5) last.pop_front();
    log.push_back(sequence);
    return true;
  }

  std::vector<int32_t> log;

 private:
  std::map<int64_t, std::deque<int32_t>> last_;
};

ProducerSequences::Verdict admit(ProducerSequences& connection, const Leader& leader, int32_t sequence) {
  const BatchHeader batch = Batch{.producer_id = handed_out, .sequence = sequence}.header();
  const ProducerSequences::Verdict verdict = connection.admit(partition, batch, nullptr);
  const ProducerStates states = leader.states();
  return std::holds_alternative<ProducerSequences::NeedsStates>(verdict)
             ? connection.admit(partition, batch, &states)
             : verdict;
}

RC_GTEST_PROP(ProducerSequences, AnyPathThroughClustersAndConnectionsStoresEachBatchOnceAndInOrder,
              (bool keeps_order)) {
  std::array<Leader, 2> leaders;
  std::array<ProducerSequences, 2> connections{ProducerSequences(keeps_order),
                                               ProducerSequences(keeps_order)};
  int32_t acknowledged = 0;
  for (int step = 0; step < 40; ++step) {
    const auto cluster = *rc::gen::inRange<size_t>(0, 2);
    if (*rc::gen::arbitrary<bool>()) connections[cluster] = ProducerSequences(keeps_order);
    const auto in_flight = *rc::gen::inRange(1, 6);
    int32_t taken = 0;
    for (int tries = 0; tries < 2 && taken == 0; ++tries) {
      for (int32_t next = acknowledged; next < acknowledged + in_flight; ++next) {
        const ProducerSequences::Verdict verdict = admit(connections[cluster], leaders[cluster], next);
        if (!std::holds_alternative<int64_t>(verdict)) continue;
        RC_ASSERT(next == acknowledged + taken++);
        RC_ASSERT(leaders[cluster].append(std::get<int64_t>(verdict), next));
      }
    }
    RC_ASSERT(taken == in_flight);
    acknowledged += *rc::gen::inRange(0, in_flight + 1);  // the other replies are lost
  }
  std::set<int32_t> stored;
  for (const Leader& leader : leaders) {
    RC_ASSERT(std::ranges::adjacent_find(leader.log, std::greater_equal<>()) == leader.log.end());
    stored.insert(leader.log.begin(), leader.log.end());
  }
  for (int32_t sequence = 0; sequence < acknowledged; ++sequence) RC_ASSERT(stored.contains(sequence));
}

TEST(ProducerSequences, ABatchThatOvertakesOneOnItsWayToAFormerLeaderWaitsForIt) {
  Leader leader;
  leader.append(handed_out, 0);
  ProducerSequences connection(false);
  EXPECT_TRUE(std::holds_alternative<ProducerSequences::Deferred>(admit(connection, leader, 2)));
  EXPECT_EQ(std::get<int64_t>(admit(connection, leader, 1)), handed_out);
}

const Dialect write_v12(Api::produce, 12);

std::shared_ptr<const Policy> placed_policy() {
  PolicySpec spec = two_tenants();
  for (Namespace& space : spec.namespaces)
    space.clusters =
        space.name == "pub" ? std::vector<std::string>{"far"} : std::vector<std::string>{"near", "far"};
  return policy_of(std::move(spec));
}

std::vector<Forwarded> write_batch(Talk& talk, const std::string& topic, const Batch& batch) {
  Value request = new_request(Api::produce);
  request["Acks"].set(int64_t{-1});
  Value& entry = request["TopicData"].append();
  entry["Name"].set(topic);
  entry["PartitionData"].append()["Records"].set(batch.bytes());
  return talk.send(write_v12, request);
}

const Value& only_partition(const Value& message, std::string_view topics, std::string_view partitions) {
  return message[topics].items().at(0)[partitions].items().at(0);
}

int64_t id_in(const std::vector<Forwarded>& sent) {
  return BatchHeader::at_start_of(
             only_partition(sent.at(0).request, "TopicData", "PartitionData")["Records"].text())
      ->producer_id();
}

Value fail(Talk& talk, const std::vector<Forwarded>& sent, ErrorCode error) {
  talk.to_client.clear();
  return talk.answer(write_v12, refusal_reply(write_v12, sent.at(0).request, {error}));
}

struct OnFailover : testing::Test {
  std::vector<Forwarded> write(int32_t sequence) {
    return write_batch(talk, "orders", {.producer_id = handed_out, .sequence = sequence});
  }

  Talk talk{placed_policy(), {"near", true, true}};
};

TEST_F(OnFailover, AGapIsSentAgainAndThenGoesOnUnderTheNextGeneration) {
  talk.host.producer_states.states = {{handed_out, 0, 4}};
  const std::vector<Forwarded> deferred = write(9);
  EXPECT_GT(only_partition(deferred.at(0).request, "TopicData", "PartitionData")["Index"].number(),
            1'000'000);
  const Value refusal = fail(talk, deferred, ErrorCode::unknown_topic_or_partition);
  EXPECT_EQ(only_partition(refusal, "Responses", "PartitionResponses")["Index"].number(), 0);
  EXPECT_EQ(errors_in(refusal), std::set{ErrorCode::not_leader_or_follower});
  for (const int32_t sequence : {9, 10, 11}) {
    const std::vector<Forwarded> sent = write(sequence);
    EXPECT_EQ(id_in(sent), handed_out ^ 1);
    talk.accept(sent);
  }
  EXPECT_EQ(talk.host.lookups, 2);
}

TEST_F(OnFailover, NothingPassesABatchThatTheBrokerWouldTakeAtAnySequence) {
  const std::vector<Forwarded> first = write(0);
  EXPECT_EQ(id_in(first), handed_out);
  EXPECT_TRUE(write(1).empty());
  fail(talk, first, ErrorCode::not_enough_replicas);
  talk.feed(Peer::client, "");
  const std::vector<Forwarded> second = talk.forwarded();
  EXPECT_NE(only_partition(second.at(0).request, "TopicData", "PartitionData")["Index"].number(), 0);
}

TEST_F(OnFailover, AClustersOwnProducerIdsReachNeitherSide) {
  EXPECT_GE(id_in(write_batch(talk, "orders", {.producer_id = 7})), int64_t{1} << 62U);
  Talk other(placed_policy(), {"near", true, true});
  const Dialect dialect(Api::init_producer_id, 4);
  Value request = new_request(Api::init_producer_id);
  request["TransactionalId"].set_null();
  std::set<int64_t> ids;
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(other.send(dialect, request).size(), 1U);
    ids.insert(other.answer(dialect, new_response(Api::init_producer_id))["ProducerId"].number());
  }
  EXPECT_THAT(ids, ElementsAre(testing::Ge(int64_t{1} << 62U), testing::_));
}

TEST_F(OnFailover, NothingOfGroupsTransactionsOrOffsetsReachesTheBroker) {
  for (const Api api :
       {Api::list_groups, Api::list_transactions, Api::heartbeat, Api::end_txn, Api::delete_records}) {
    Value request = new_request(api);
    for (const char* id : {"GroupId", "TransactionalId"}) {
      if (Value* field = request.find(id)) field->set("id");
    }
    if (api == Api::delete_records) request["Topics"].append()["Name"].set("orders");
    EXPECT_TRUE(talk.send(Dialect(api, 0), request).empty()) << schema_of(api).name;
  }
  talk.send(Dialect(Api::produce, 13), new_request(Api::produce));
  EXPECT_THAT(talk.closed, HasSubstr("not offered"));
}

TEST(Placement, ANamesakeOfATopicElsewhereIsNeitherWrittenNorListed) {
  Talk talk(placed_policy(), {"near", true});
  EXPECT_TRUE(write_batch(talk, "shared.pub.rates", {}).empty());
  EXPECT_THAT(
      std::string(
          only_partition(talk.reply(write_v12), "Responses", "PartitionResponses")["ErrorMessage"].text()),
      HasSubstr("live only on cluster far"));
  const Dialect dialect(Api::metadata, 9);
  Value request = new_request(Api::metadata);
  request["Topics"].set_null();
  talk.send(dialect, request);
  Value listing = new_response(Api::metadata);
  for (const char* name : {"acme.prod.orders", "shared.pub.rates"})
    listing["Topics"].append()["Name"].set(name);
  EXPECT_EQ(talk.answer(dialect, listing)["Topics"].items().size(), 1U);
}

TEST(Placement, OnAnyListenerATopicIsMadeOnlyWhereItsNamespaceLives) {
  Talk talk(placed_policy(), {"near"});
  const Dialect dialect(Api::create_topics, 7);
  Value request = new_request(Api::create_topics);
  request["Topics"].append()["Name"].set("shared.pub.new");
  EXPECT_TRUE(talk.send(dialect, request).empty());
  EXPECT_EQ(errors_in(talk.reply(dialect)), std::set{ErrorCode::policy_violation});
}

TEST(Placement, TheOfferIsWhatAllClustersHave) {
  const auto cluster_with = [](ApiRanges versions, int64_t level) {
    auto view = std::make_shared<ClusterView>(
        ClusterView{.versions = std::move(versions), .features = new_response(Api::api_versions)});
    Value& feature = view->features["FinalizedFeatures"].append();
    feature["Name"].set("transaction.version");
    feature["MaxVersionLevel"].set(level);
    return view;
  };
  StandInHost host(usual_policy());
  host.clusters = {cluster_with({{0, {0, 13}}, {1, {4, 17}}}, 2), cluster_with({{0, {3, 11}}}, 1)};
  const Value offer = answer_api_versions(new_request(Api::api_versions), 0, host);
  const Value::List& apis = offer["ApiKeys"].items();
  EXPECT_EQ(std::pair(apis.at(0)["MinVersion"].number(), apis.at(0)["MaxVersion"].number()),
            (std::pair<int64_t, int64_t>(3, 11)));
  EXPECT_NE(apis.at(1)["ApiKey"].number(), 1);
  EXPECT_EQ(offer["FinalizedFeatures"].items().at(0)["MaxVersionLevel"].number(), 1);
}

}  // namespace
}  // namespace tenantry
