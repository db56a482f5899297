#include "control/state/throttle_times.h"

#include <gtest/gtest.h>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// With a throttle of one minute.
State throttled_since(int64_t since) {
  const Restriction throttle{"acme", "acme/*", false, "connections", 1, "", since, since + 60'000};
  State state;
  state.apply({key::restriction(throttle), wrap_object(object_for(throttle))});
  return state;
}

constexpr Clock::time_point boot;

TEST(ThrottleTimes, OneThatArrivesLastsItsLengthWhateverTheWallClock) {
  ThrottleTimes times;
  times.follow({}, boot, WallTime(5h));
  times.follow(throttled_since(0), boot, WallTime(5h));
  times.follow(throttled_since(0), boot + 30s, WallTime(5h));
  EXPECT_TRUE(times.ended(boot + 59s).empty());
  EXPECT_EQ(times.surely_ended(boot + 60s).size(), 1U);
  times.follow(throttled_since(1), boot + 70s, WallTime(5h));
  EXPECT_TRUE(times.ended(boot + 129s).empty());
}

TEST(ThrottleTimes, OneFoundAtTheStartHasWhatIsLeftAndIsErasedNoSooner) {
  ThrottleTimes times;
  times.follow(throttled_since(0), boot, WallTime(50s));
  EXPECT_TRUE(times.ended(boot + 9s).empty());
  EXPECT_EQ(times.ended(boot + 10s).size(), 1U);
  EXPECT_TRUE(times.surely_ended(boot + 59s).empty());

  ThrottleTimes behind;
  behind.follow(throttled_since(9'000'000), boot, WallTime(0s));
  EXPECT_EQ(behind.ended(boot + 60s).size(), 1U);
}

TEST(ThrottleTimes, ADamagedRecordIsNotTakenForNoRestriction) {
  const Restriction sound{"acme", "acme/*", false, "connections", 1};
  for (const Restriction& damaged : {Restriction{"acme", "acme/*", false, "colour", 1},
                                     Restriction{"acme", "acme/*", false, "connections", -1},
                                     Restriction{"acme", "acme/*", false, "connections", 1, "", 5, 4}}) {
    EXPECT_THROW(State().apply({key::restriction(sound), wrap_object(object_for(damaged))}),
                 UnreadableRecord);
  }
  EXPECT_THROW(State().apply({key::restriction(sound), wrap_object("{}")}), UnreadableRecord);
}

}  // namespace
}  // namespace tenantry
