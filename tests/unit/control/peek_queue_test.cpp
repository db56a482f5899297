#include "control/inspect/peek_queue.h"

#include <gmock/gmock.h>

#include <deque>

namespace tenantry {
namespace {

class PeekQueueTest : public testing::Test {
 protected:
  ~PeekQueueTest() override {
    while (!permits.empty()) finish_oldest();
  }

  bool enter(const std::string& tenant) {
    return queue.enter(tenant, [this, tenant](PeekQueue::Permit permit) {
      started += tenant;
      permits.push_back(std::move(permit));
    });
  }
  void finish_oldest() {
    const PeekQueue::Permit oldest = std::move(permits.front());
    permits.pop_front();
  }

  PeekQueue queue;
  std::deque<PeekQueue::Permit> permits;
  std::string started;
};

TEST_F(PeekQueueTest, TwoReadAtOnceAndABusyTenantLetsOthersPass) {
  for (const char* tenant : {"a", "a", "a", "b"}) EXPECT_TRUE(enter(tenant));
  EXPECT_EQ(started, "aa");
  finish_oldest();
  EXPECT_EQ(started, "aab");
  finish_oldest();
  EXPECT_EQ(started, "aaba");
}

TEST_F(PeekQueueTest, AFullLineStillTakesAnotherTenantsFirst) {
  for (size_t count = 0; count < PeekQueue::most_reading + PeekQueue::most_waiting; ++count)
    EXPECT_TRUE(enter("a"));
  EXPECT_FALSE(enter("a"));
  EXPECT_TRUE(enter("b"));
  EXPECT_FALSE(enter("b"));
}

TEST_F(PeekQueueTest, APeekThatFailsToStartGivesItsPlaceBack) {
  for (int count = 0; count < 3; ++count)
    queue.enter("a", [](const PeekQueue::Permit&) { throw std::bad_alloc(); });
  enter("b");
  EXPECT_EQ(started, "b");
}

}  // namespace
}  // namespace tenantry
