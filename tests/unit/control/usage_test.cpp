// Replicas that keep usage, in simulated time and in logs that compact at once.
#include <gmock/gmock.h>

#include <random>

#include "control/billing/bill.h"
#include "control/billing/usage_ledger.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using By = BillQuery::By;

constexpr std::chrono::sys_days new_year = std::chrono::year(2027) / 1 / 1;

class MemoryLog final : public RecordLog {
 public:
  int64_t append(std::span<const LogRecord> batch) override {
    if (fails && fails()) throw std::runtime_error("it was not written");
    const int64_t first = end_;
    for (LogRecord record : batch) {
      std::erase_if(records, [&](const auto& entry) { return entry.second.key == record.key; });
      record.offset = end_++;
      record.time = time;
      records.emplace(record.offset, record);
    }
    if (fails && fails()) throw std::runtime_error("it was written, but not acknowledged");
    return first;
  }
  std::optional<Stretch> read(int64_t from, int64_t /*bytes*/) override {
    ++reads;
    const auto found = records.lower_bound(from);
    if (found == records.end()) return Stretch{{}, end_};
    return Stretch{{found->second}, found->first + 1, false};
  }
  int64_t first_offset() override { return 0; }
  const std::string& id() const override { return id_; }
  size_t live_records() const {
    return static_cast<size_t>(
        std::ranges::count_if(records, [](const auto& entry) { return entry.second.value.has_value(); }));
  }

  std::map<int64_t, LogRecord> records;
  std::function<bool()> fails;
  int64_t time = -1;
  int reads = 0;

 private:
  std::string id_ = "id";
  int64_t end_ = 0;
};

class Billing : public testing::Test {
 protected:
  Billing() { census.holdings[AccountKey::of_home("acme/prod")] = {.stored_bytes = 1000, .partitions = 2}; }

  void use(UsageLedger& ledger, int64_t requests, const std::string& login = "app") const {
    std::map<AccountKey, ClientTraffic> traffic{{{"acme", "acme/prod", login}, {10 * requests, 0, requests}}};
    ledger.add(traffic);
    ledger.advance(now, &census);
  }
  /// One request in each ten minutes, through each.
  void run(std::chrono::minutes time, const std::vector<UsageLedger*>& ledgers) {
    for (const std::chrono::sys_seconds end = now + time; now < end;) {
      now += 10min;
      for (UsageLedger* ledger : ledgers) {
        use(*ledger, 1);
        ledger->save(index_log, pages);
      }
    }
  }
  Bill bill(By by, std::chrono::hours from = -1000h, std::chrono::hours to = 1000h) {
    return make_bill({new_year + from, new_year + to, by}, index, index_log, pages);
  }
  Amounts total(By by = By::space, std::chrono::hours from = -1000h, std::chrono::hours to = 1000h) {
    Amounts sum;
    for (const auto& [key, amounts] : bill(by, from, to).rows) sum.add(amounts);
    return sum;
  }

  std::chrono::sys_seconds now = new_year;
  Census census;
  MemoryLog index_log;
  MemoryLog pages;
  UsageIndex index;
};

TEST_F(Billing, TrafficAddsUpOverReplicasAndStorageCountsOnce) {
  UsageLedger first(now);
  run(90min, {&first});
  UsageLedger second(now);
  run(25h, {&first, &second});
  run(4h, {&second});
  for (const By by : {By::tenant, By::space, By::day, By::hour}) {
    EXPECT_EQ(total(by).requests, 9 + 2 * 150 + 24);
    EXPECT_NEAR(total(by).stored_byte_hours, 30'500, 1e-6);
    EXPECT_NEAR(total(by).partition_hours, 61, 1e-6);
  }
  EXPECT_EQ(total(By::space, 1h, 3h).requests, 6 + 3 + 12);
  EXPECT_NEAR(total(By::space, 1h, 3h).stored_byte_hours, 2000, 1e-6);
  EXPECT_THAT(bill(By::client).rows, ElementsAre(testing::Key(testing::Pair("app", "acme/prod"))));
  EXPECT_EQ(bill(By::day).rows.rbegin()->first.first, "2027-01-02T00:00:00Z");
}

TEST_F(Billing, AWholeDayCostsOnePageOfEachKindAndOldPagesAreErased) {
  UsageLedger ledger(now);
  run(72h, {&ledger});
  EXPECT_EQ(pages.live_records(), 3U * 2 * (24 + 1));
  EXPECT_EQ(total().requests, 72 * 6);
  EXPECT_EQ(pages.reads, 3 * 2);
}

TEST_F(Billing, FailedWritesAndKillsNeverCountTwice) {
  std::mt19937 random(15);
  index_log.fails = pages.fails = [&] { return random() % 12 == 0; };
  UsageLedger ledger(now);
  int64_t sent = 0;
  int64_t unsaved = 0;
  for (int step = 0; step < 200; ++step) {
    now += std::chrono::minutes(random() % 50);
    use(ledger, 3, "app-" + std::to_string(random() % 3));
    sent += 3;
    unsaved += 3;
    try {
      ledger.save(index_log, pages);
      unsaved = 0;
    } catch (const std::runtime_error&) {
      // What the logs hold now is what a replica that died here would leave.
      ASSERT_EQ(bill(By::space).damaged_records, 0U);
    }
    ASSERT_THAT(total().requests, testing::AllOf(testing::Ge(sent - unsaved), testing::Le(sent)));
  }
  index_log.fails = pages.fails = nullptr;
  ledger.save(index_log, pages);
  EXPECT_EQ(total(By::hour).requests, sent);
  index.expire(index_log, pages, std::chrono::days(1), now + 72h);
  EXPECT_EQ(pages.live_records() + index_log.live_records(), 0U);
}

TEST_F(Billing, AClockThatIsSetLosesNoTrafficAndChargesForNoGap) {
  UsageLedger ledger(now);
  run(1h, {&ledger});
  now += 500h;
  run(70min, {&ledger});
  now = new_year;
  run(70min, {&ledger});
  EXPECT_EQ(total().requests, 20);
  EXPECT_NEAR(total().stored_byte_hours, 1000 * (2 + 1.0 / 6), 1e-6);
}

TEST_F(Billing, DaysExpireOnlyWhenTheBrokersClockAgrees) {
  UsageLedger ledger(now);
  index_log.time = std::chrono::milliseconds((new_year + 60h).time_since_epoch()).count();
  run(60h, {&ledger});
  index.expire(index_log, pages, std::chrono::days(1), now + 9000h);
  EXPECT_EQ(total().requests, 36 * 6);
}

TEST_F(Billing, ManyClientsTakeSeveralPages) {
  UsageLedger ledger(now);
  for (int client = 0; client < 3000; ++client)
    use(ledger, 1, std::string(200, 'x') + std::to_string(client));
  ledger.save(index_log, pages);
  EXPECT_EQ(pages.live_records(), 2U);
  EXPECT_THAT(bill(By::client).rows, SizeIs(3000));
}

TEST_F(Billing, DamageIsCountedAndTheRestIsRead) {
  UsageLedger ledger(now);
  run(10min, {&ledger});
  const std::string sheet = index_log.records.rbegin()->second.value.value();
  for (size_t size = 0; size < sheet.size(); ++size) {
    index_log.append(std::array{LogRecord{"cut", sheet.substr(0, size)}});
    index.catch_up(index_log);
  }
  EXPECT_EQ(index.damaged_records(), sheet.size());
  pages.records.rbegin()->second.value.value().pop_back();
  EXPECT_EQ(bill(By::space).damaged_records, 2U);
  EXPECT_EQ(total(), (Amounts{.produced_bytes = 10, .requests = 1}));
}

TEST(Census, StorageIsUnknownOnceRefusedButOutlastsASilentBroker) {
  PolicySpec spec;
  spec.namespaces = {{"acme", "prod", "acme.prod."}, {"acme", "dev", "acme.dev."}};
  for (Namespace& space : spec.namespaces) space.clusters = {"main"};
  const Policy policy(std::move(spec));
  ClusterSurveys surveys;
  const auto after = [&](DiskUse use) {
    surveys["main"].take(std::move(use));
    const Holding holding = take_census(policy, surveys).holdings.at(AccountKey::of_tenant("acme"));
    return holding.knows_storage ? holding.stored_bytes : -1;
  };
  EXPECT_EQ(after({{{1, {{"acme.prod.a", 1}}}}, {}, {{2, "silent"}}}), -1);
  EXPECT_EQ(after({{{1, {{"acme.prod.a", 1}, {"other", 100}}}, {2, {{"acme.dev.b", 10}}}}, {}, {}}), 11);
  EXPECT_EQ(after({{{1, {{"acme.prod.a", 2}}}}, {}, {{2, "silent"}}}), 12);
  EXPECT_EQ(after({{}, {{1, "refused"}}, {}}), -1);
  EXPECT_THAT(take_census(policy, surveys).lags, IsEmpty());

  auto& lags = surveys["main"].lags.emplace();
  for (int group = 0; group < 150; ++group) lags["acme.prod." + std::to_string(group)] = 10 + group;
  lags["acme.dev.quiet"] = 0;
  const Census census = take_census(policy, surveys);
  EXPECT_EQ(census.lags.front().group, "149");
  EXPECT_EQ(census.lags.back().group, "quiet");
  EXPECT_EQ(census.lags_left_out, 50U);
  EXPECT_EQ(census.holdings.at(AccountKey::of_tenant("acme")).groups, 151);
}

}  // namespace
}  // namespace tenantry
