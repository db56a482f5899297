#include "cluster/connection/connection_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

struct Burst : testing::Test {
  Burst() {
    std::ranges::generate(turns, [&] { return queue.join(1, "acme/prod", now); });
  }

  /// Gives how many have had their turn by then.
  int64_t pass(Clock::duration time) {
    for (const Clock::time_point end = now + time; now < end;) queue.advance(1, now += 250ms);
    return std::ranges::count_if(turns, [](const ConnectionQueue::Turn& turn) { return turn && *turn; });
  }

  ConnectionQueue queue{40};
  Clock::time_point now{1h};
  std::vector<ConnectionQueue::Turn> turns{1000};
};

TEST_F(Burst, GoesAtThePaceAndHoldsUpNoOtherHomeOrBroker) {
  EXPECT_EQ(pass(10s), 11 + 400);
  EXPECT_TRUE(*queue.join(2, "acme/prod", now));
  const ConnectionQueue::Turn other = queue.join(1, "beta/prod", now);
  pass(250ms);
  EXPECT_TRUE(*other);
}

TEST_F(Burst, ThoseWhoGiveUpTakeNoTurn) {
  std::fill(turns.begin(), turns.end() - 5, nullptr);
  EXPECT_EQ(pass(250ms), 5);
}

TEST_F(Burst, ARefusalPausesAndHalvesThePaceOnce) {
  const int64_t before = pass(0s);
  for (int refusals = 0; refusals < 5; ++refusals) queue.back_off(1, now);
  EXPECT_EQ(pass(1s), before);
  EXPECT_EQ(pass(1s), before + 20);
}

}  // namespace
}  // namespace tenantry
