// What one home's connections use together. A connection finds it once, when it logs in.
#pragma once

#include "base/token_bucket.h"
#include "proxy/limits/memory_budget.h"

namespace tenantry {

struct MemoryTotals {
  std::atomic<int64_t> frames = 0;
  std::atomic<int64_t> decoded = 0;
  std::atomic<int64_t> backlog = 0;
};

/// Thread-safe.
struct HomeAccount : std::enable_shared_from_this<HomeAccount> {
  explicit HomeAccount(MemoryTotals& totals)
      : frames(totals.frames), decoded(totals.decoded), backlog(totals.backlog) {}

  /// An empty one, in one of the three below.
  Reservation reserve(MemoryUse HomeAccount::*use) {
    return Reservation(std::shared_ptr<MemoryUse>(shared_from_this(), &(this->*use)));
  }

  MemoryUse frames;
  MemoryUse decoded;
  MemoryUse backlog;
  TokenBucket produced;
  TokenBucket fetched;
  std::atomic<int64_t> connections = 0;
};

}  // namespace tenantry
