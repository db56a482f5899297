// What connections share: memory, byte rates, failed logins and the pools' threads.
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <thread>

#include "base/job_pool.h"
#include "proxy/limits/quota_manager.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Clock::time_point start{1h};

TEST(MemoryBudget, GreedyNamespacesLeaveRoomForModestOnes) {
  QuotaManager quotas;
  const Budget budget = frame_budget({.buffered_bytes = 6400});
  const auto reserve = [&](const char* home, size_t bytes) {
    Reservation room = quotas.account_of(home)->reserve(&HomeAccount::frames);
    return room.try_resize(bytes, budget) ? std::optional(std::move(room)) : std::nullopt;
  };
  EXPECT_FALSE(reserve("a", 3201));
  std::optional<Reservation> half = reserve("a", 3200);
  const std::optional<Reservation> quarter = reserve("b", 1600);
  EXPECT_TRUE(half && quarter);
  EXPECT_FALSE(reserve("b", 1));
  EXPECT_FALSE(reserve("c", 101));
  EXPECT_TRUE(reserve("c", 100));
  half.reset();
  EXPECT_TRUE(reserve("c", 3200));
  EXPECT_EQ(quotas.memory().frames, 1600);
}

TokenBucket::Rate per_second(double tokens) {
  return {tokens, tokens / 4};
}

TEST(TokenBucket, DebtIsInTokensSoANewRateAppliesToIt) {
  TokenBucket bucket;
  bucket.spend(250, per_second(1000), start);
  EXPECT_TRUE(bucket.delay(per_second(1000), start) == 0s);
  bucket.spend(60'000, per_second(1000), start);
  EXPECT_TRUE(bucket.delay(per_second(1000), start) == 60s);
  EXPECT_TRUE(bucket.delay(per_second(1000), start + 10s) == 50s);
  EXPECT_TRUE(bucket.delay(per_second(50'000), start + 10s) == 1s);
}

TEST(TokenBucket, EachWaitsForWhatWasSpentBeforeItCame) {
  const TokenBucket::Rate rate = per_second(1000);
  TokenBucket bucket;
  bucket.spend(2250, rate, start);
  const TokenBucket::Place place = bucket.spent();
  EXPECT_TRUE(bucket.try_spend(800, place, rate, start) == 2s);
  EXPECT_TRUE(bucket.try_spend(800, place, rate, start + 2s) == 0s);
  // Others from the same moment follow until a second's worth is owed.
  EXPECT_TRUE(bucket.try_spend(800, place, rate, start + 2s) == 0s);
  EXPECT_TRUE(bucket.try_spend(800, place, rate, start + 2s) == 600ms);
}

TEST(TokenBucket, ThreadsTogetherGetNoMoreThanTheRate) {
  TokenBucket bucket;
  std::atomic<int64_t> passed = 0;
  const auto take = [&] {
    for (auto now = start; now <= start + 1s; now += 50us)
      passed += bucket.try_spend(1, TokenBucket::end_of_line, per_second(4000), now) == 0s ? 1 : 0;
  };
  {
    const std::jthread one(take);
    const std::jthread other(take);
  }
  EXPECT_EQ(passed, bucket.spent());
  EXPECT_THAT(passed.load(), testing::AllOf(testing::Ge(4000), testing::Le(5005)));
}

TEST(QuotaManager, DebtOutlastsEveryConnectionAndAccountsAtRestDoNot) {
  QuotaManager quotas;
  const auto debtor = [&]() -> TokenBucket& {
    return quotas.quota_account_of({"debtor"}, start)->rates[QuotaType::produce].bucket;
  };
  debtor().spend(1'000'000, per_second(1), start);
  const std::weak_ptr<QuotaAccount> idle = quotas.quota_account_of({"idle"}, start);
  for (int tenant = 0; tenant < 1000; ++tenant) quotas.quota_account_of({std::to_string(tenant)}, start + 1s);
  EXPECT_TRUE(idle.expired());
  EXPECT_TRUE(debtor().delay(per_second(1), start + 1s) > 1h);
}

TEST(LoginLimiter, FailuresSlowTheLoginThatFailsAndNoOther) {
  LoginLimiter limiter;
  const auto answered = [&](const char* login, bool proved, Clock::duration later = 0s) {
    return limiter.may_answer("192.0.2.1", login, proved, 3, start + later);
  };
  for (int attempt = 0; attempt < 3; ++attempt) EXPECT_TRUE(answered("stale", false));
  EXPECT_FALSE(answered("stale", false));
  EXPECT_FALSE(answered("stale", true, 19s));
  EXPECT_TRUE(answered("other", true));
  EXPECT_TRUE(limiter.may_answer("192.0.2.2", "stale", true, 3, start));
  EXPECT_TRUE(answered("stale", true, 20s));
}

TEST(LoginLimiter, AGuessAtAnotherLoginIsOneAndIsPaidFor) {
  LoginLimiter limiter;
  const auto answered = [&](const char* login, bool proved, Clock::duration later = 0s) {
    return limiter.may_answer("192.0.2.1", login, proved, 3, start + later);
  };
  for (int attempt = 0; attempt < 3; ++attempt) answered("", false);
  EXPECT_FALSE(answered("victim", false));
  EXPECT_FALSE(answered("victim", true, 39s));
  EXPECT_TRUE(answered("victim", true, 40s));
}

TEST(LoginLimiter, GuessesWithNoLoginCountAgainstTheirAddress) {
  LoginLimiter limiter;
  for (int guess = 0; guess < 3; ++guess) {
    EXPECT_TRUE(limiter.may_guess("192.0.2.1", 3, start));
    limiter.count_guess("192.0.2.1", 3, start);
  }
  EXPECT_FALSE(limiter.may_guess("192.0.2.1", 3, start));
  EXPECT_TRUE(limiter.may_guess("192.0.2.2", 3, start));
}

TEST(JobPool, AFullQueueRefusesItsOwnKeyAndKeysTakeTurns) {
  const auto wanted = std::make_shared<int>();
  std::vector<std::string> order;
  std::latch began(1);
  std::latch released(1);
  std::latch finished(4);
  JobPool pool({.name = "test", .threads = 1, .running_per_key = 1, .queued_per_key = 3});
  const auto submit = [&](const std::string& key) {
    return pool.submit(key, {[&, key] {
                               order.push_back(key);
                               finished.count_down();
                             },
                             wanted});
  };
  pool.submit("greedy", {[&] {
                           began.count_down();
                           released.wait();
                           throw std::bad_alloc();
                         },
                         wanted});
  began.wait();
  for (int job = 0; job < 3; ++job) EXPECT_TRUE(submit("greedy"));
  EXPECT_FALSE(submit("greedy"));
  EXPECT_TRUE(submit("quiet"));
  EXPECT_TRUE(pool.submit("gone", {[&] { order.emplace_back("gone"); }, std::make_shared<int>()}));
  released.count_down();
  finished.wait();
  pool.stop();
  EXPECT_THAT(order, ElementsAre("quiet", "greedy", "greedy", "greedy"));
}

}  // namespace
}  // namespace tenantry
