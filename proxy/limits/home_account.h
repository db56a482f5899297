// The memory that one home's connections use together. A connection finds it once, when it logs in.
#pragma once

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
};

/// Makes `backlog` stand for the bytes that a connection holds for slow peers. False if there is no room.
inline bool count_backlog(HomeAccount& account, Reservation& backlog, size_t held) {
  // More than small reads can leave a connection with, unless its requests are made to have large refusals.
  constexpr size_t always_allowed = size_t{192} << 10U;
  const size_t bytes = held - held % small_read;
  if (bytes == backlog.size()) return true;
  if (backlog.size() == 0) backlog = account.reserve(&HomeAccount::backlog);
  if (bytes > always_allowed) return backlog.try_resize(bytes, backlog_budget);
  backlog.resize(bytes);
  return true;
}

}  // namespace tenantry
