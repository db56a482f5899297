// Replicas that share quotas, in simulated time.
#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <random>

#include "control/usage/demand_tracker.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Clock::time_point outset{1h};
constexpr int64_t rate = 1'000'000;
constexpr int64_t request_bytes = 5000;
/// By replica, in quotas.
using Rates = std::array<double, 3>;

Config config_with(const Quota& quota) {
  PolicySpec spec;
  spec.namespaces = {{"acme", "prod", "acme.prod."}};
  spec.namespaces.front().quota = quota;
  spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "acme", .home = "acme/prod"});
  Config config;
  config.policy = std::make_shared<const Policy>(std::move(spec));
  config.usage.emplace();
  return config;
}

struct Replica {
  QuotaManager quotas;
  TrafficCounters counters;
  TrafficCounters::OfWorker& worker = counters.add_worker();
  DemandTracker tracker{quotas, counters, outset};
  bool is_linked = true;
};

class SharedQuotas : public testing::Test {
 protected:
  QuotaAccounts accounts_on(size_t index) { return replicas[index].quotas.quota_accounts_of(app, now); }

  void tick(Replica& replica) {
    const std::optional<std::string> record = replica.tracker.tick(config, now);
    for (Replica& reader : replicas) {
      if (record && replica.is_linked && reader.is_linked)
        reader.tracker.take(replica.tracker.id(), *record, config, now);
    }
  }

  /// Gives the rates that pass. What is held is not offered again.
  Rates run(std::chrono::seconds time, const Rates& offered = {}) {
    constexpr auto step = 10ms;
    const std::array accounts{accounts_on(0), accounts_on(1), accounts_on(2)};
    Rates due{};
    Rates passed{};
    for (const Clock::time_point end = now + time; now < end;) {
      now += step;
      for (size_t index = 0; index < replicas.size(); ++index) {
        for (due[index] += offered[index] * rate / (1s / step); due[index] >= request_bytes;
             due[index] -= request_bytes) {
          if (accounts[index].try_spend(app, QuotaType::produce, request_bytes, QuotaAccounts::end_of_line,
                                        now) > 0s) {
            ++held;
            continue;
          }
          replicas[index]
              .worker.of_client(AccountKey::of_client(app.client()))
              ->produced_bytes.add(request_bytes);
          passed[index] += static_cast<double>(request_bytes) / static_cast<double>(rate * time.count());
        }
        if ((now - outset) % DemandTracker::tick_interval == 8 * step * static_cast<int64_t>(index))
          tick(replicas[index]);
      }
    }
    return passed;
  }

  static double sum_of(const Rates& rates) { return std::accumulate(rates.begin(), rates.end(), 0.0); }
  static auto about(double value) { return DoubleNear(value, 0.04); }

  Config config =
      config_with({.produce_bytes_per_second = rate, .connections = 2, .partition_changes_per_minute = 10});
  const Principal app{config.policy, config.policy->clients().front()};
  Clock::time_point now = outset;
  std::array<Replica, 3> replicas;
  int held = 0;
};

TEST_F(SharedQuotas, AFloodGetsTheQuotaHoweverItIsSpread) {
  for (const Rates& offered : {Rates{2, 2, 2}, {2.7, 0.15, 0.15}, {0, 0, 2}, {0.4, 0.4, 0.4}, {2, 0.6, 0}}) {
    run(8s);
    run(15s, offered);
    EXPECT_THAT(sum_of(run(5s, offered)), about(1)) << testing::PrintToString(offered);
  }
}

TEST_F(SharedQuotas, ATeamUnderItsQuotaIsNeverHeldWhereverItTurnsUp) {
  for (const Rates& offered :
       {Rates{0.95, 0, 0}, {0, 0.95, 0}, {0.45, 0.5, 0}, {0, 0, 0.95}, {0.3, 0.3, 0.35}})
    run(7s, offered);
  EXPECT_EQ(held, 0);
}

TEST_F(SharedQuotas, ACutOffReplicaKeepsItsShareAndTheOthersTakeADeadOnes) {
  const Rates flood{2, 2, 2};
  run(10s, flood);
  replicas[2].is_linked = false;
  run(12s, flood);
  EXPECT_THAT(run(5s, flood), ElementsAre(about(0.5), about(0.5), about(0.33)));
  EXPECT_FALSE(replicas[2].tracker.coverage(now).is_in_touch);
  replicas[2].is_linked = true;
  run(5s, flood);
  EXPECT_THAT(sum_of(run(5s, flood)), about(1));
}

TEST_F(SharedQuotas, AnOutageOfTheTopicLiftsNothingAndStrandsLittle) {
  for (const Rates& before : {Rates{}, {0.7, 0, 0}}) {
    for (Replica& replica : replicas) replica.is_linked = true;
    run(15s, before);
    for (Replica& replica : replicas) replica.is_linked = false;
    run(10s, {2, 2, 2});
    const Rates passed = run(5s, {2, 2, 2});
    EXPECT_THAT(sum_of(passed), about(1));
    EXPECT_GT(passed[0], before[0]);
  }
}

TEST_F(SharedQuotas, WithoutSharingEachReplicaHasTheWholeQuota) {
  run(5s, {2, 2, 2});
  config.usage->shared_quotas = false;
  run(2s, {2, 2, 2});
  EXPECT_THAT(sum_of(run(6s, {2, 2, 2})), about(3));
  EXPECT_NEAR(
      replicas[0].tracker.accounts(now).at(AccountKey::of_home("acme/prod")).rates[QuotaType::produce],
      3 * rate, rate / 10.0);
}

TEST_F(SharedQuotas, ConnectionsCountEverywhereUntilTheirReplicaStops) {
  const auto enter = [&](size_t index) { return replicas[index].quotas.enter_as(app, accounts_on(index)); };
  const std::array open{enter(0), enter(1)};
  run(1s);
  EXPECT_THAT(std::get<std::string>(enter(2)), HasSubstr("quota of 2 connections"));
  replicas[2].tracker.take(replicas[0].tracker.id(), std::nullopt, config, now);
  replicas[2].tracker.tick(config, now);
  EXPECT_TRUE(std::holds_alternative<QuotaManager::Ticket>(enter(2)));
}

TEST_F(SharedQuotas, EveryReplicaPaysForARateByTheMinute) {
  accounts_on(0).spend(app, QuotaType::partition_change, 20, now);
  run(2s);
  for (size_t index = 0; index < replicas.size(); ++index) {
    const Clock::duration delay = accounts_on(index).delay(app, QuotaType::partition_change, now);
    EXPECT_TRUE(delay >= 58s && delay <= 60s) << index;
  }
  const auto used = [&] {
    return replicas[1]
        .tracker.accounts(now)[AccountKey::of_home("acme/prod")]
        .rates[QuotaType::partition_change];
  };
  EXPECT_EQ(used(), 20);
  run(61s);
  EXPECT_EQ(used(), 0);
}

TEST_F(SharedQuotas, EachClientsTrafficIsTakenOnce) {
  DemandTracker& tracker = replicas[0].tracker;
  const AccountKey key = AccountKey::of_client(app.client());
  const TrafficCounters::Hold open = replicas[0].worker.of_client({"acme", "acme/prod", "subject"});
  run(3s, {0.5, 0, 0});
  replicas[0].worker.of_client(key)->requests.add(7);
  open->fetched_bytes.add(9);
  using Traffic = std::map<AccountKey, ClientTraffic>;
  EXPECT_TRUE(tracker.take_traffic() ==
              (Traffic{{key, {3 * rate / 2, 0, 7}}, {{"acme", "acme/prod", "subject"}, {0, 9, 0}}}));
  run(2s);
  EXPECT_TRUE(tracker.take_traffic().empty());
}

TEST(DemandReport, OneThatIsTooLargeKeepsTheQuotasAndTheHeaviest) {
  const Config config = config_with({.connections = 2});
  const auto client = [](int number) {
    return AccountKey{"beta", "acme/prod", std::string(200, 'x') + std::to_string(number)};
  };
  DemandReport report{1s};
  for (int number = 0; number < 6000; ++number)
    report.accounts[client(number)].used[QuotaType::fetch] = number;
  report.accounts[AccountKey::of_home("acme/prod")].connections = 2;
  const std::string record = encode_report(report, *config.policy);
  EXPECT_LT(record.size(), 1'000'000U);
  const DemandReport read = decode_report(record);
  EXPECT_EQ(read.accounts.at(AccountKey::of_home("acme/prod")).connections, 2);
  EXPECT_EQ(read.accounts.at(client(5999)).used[QuotaType::fetch], 5999);
  EXPECT_FALSE(read.accounts.contains(client(1)));
}

TEST_F(SharedQuotas, NoDamageToARecordGivesAShareOutOfRange) {
  DemandReport report{1s};
  report.topics.add("acme.prod.orders", {1, 2});
  for (const QuotaType type : quota_types)
    report.accounts[AccountKey::of_home("acme/prod")].used[type] = rate;
  const std::string sound = encode_report(report, *config.policy);
  std::minstd_rand random(15);
  uint64_t refused = 0;
  for (int turn = 0; turn < 1000; ++turn) {
    std::string record = sound.substr(0, turn % 10 == 0 ? random() % sound.size() + 1 : sound.size());
    record[random() % record.size()] = static_cast<char>(random());
    try {
      replicas[0].tracker.take("other", record, config, now);
    } catch (const std::runtime_error&) {
      ++refused;
    }
    replicas[0].tracker.tick(config, now);
    const float share = accounts_on(0).by_scope[1]->rates[QuotaType::produce].share;
    ASSERT_TRUE(share >= 0.5 && share <= 1);
  }
  EXPECT_GT(refused, 100U);
  EXPECT_EQ(replicas[0].tracker.damaged_records(), refused);
}

}  // namespace
}  // namespace tenantry
