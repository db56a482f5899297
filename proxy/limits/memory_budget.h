// Memory that peers make the proxy hold, counted for each home and in all.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "config/model/config.h"

namespace tenantry {

struct Budget {
  int64_t total;
  int64_t per_home;

  /// The last quarter is for homes that hold little, so that greedy ones cannot starve the rest.
  bool allows(int64_t by_home, int64_t by_all) const {
    return by_home <= per_home && by_all <= (by_home <= total / 64 ? total : total - total / 4);
  }
};

/// Frames that cannot stream, from their first byte until the peer has taken the last.
inline Budget frame_budget(const Limits& limits) {
  return {limits.buffered_bytes, limits.buffered_bytes / 2};
}

/// What is decoded from requests, and kept to map their replies.
inline Budget decoded_budget(const Limits& limits) {
  const int64_t total = std::max(limits.buffered_bytes, int64_t{512} << 20U);
  return {total, total / 16 * 5};
}

/// What has been read for a peer that is slow to take it. Past half of this, reads are small.
inline constexpr Budget backlog_budget{int64_t{256} << 20U, int64_t{64} << 20U};
/// What a connection then reads at once, and may always keep without asking.
inline constexpr size_t small_read = size_t{16} << 10U;

/// One home's use of one budget.
struct MemoryUse {
  explicit MemoryUse(std::atomic<int64_t>& total) : by_all(total) {}

  std::atomic<int64_t> by_home = 0;
  std::atomic<int64_t>& by_all;
};

/// Gives its bytes back when it is dropped, on any thread.
class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(std::shared_ptr<MemoryUse> use) : use_(std::move(use)) {}
  Reservation(Reservation&& other) noexcept
      : use_(std::move(other.use_)), size_(std::exchange(other.size_, 0)) {}
  Reservation& operator=(Reservation other) noexcept {
    use_.swap(other.use_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Reservation() { resize(0); }

  size_t size() const { return size_; }

  /// Whatever the budget says: for memory that is already taken.
  void resize(size_t bytes) {
    if (bytes == size_) return;
    const int64_t more = static_cast<int64_t>(bytes) - static_cast<int64_t>(std::exchange(size_, bytes));
    use_->by_home += more;
    use_->by_all += more;
  }

  bool try_resize(size_t bytes, const Budget& budget) {
    const size_t before = size_;
    resize(bytes);
    if (bytes <= before || budget.allows(use_->by_home, use_->by_all)) return true;
    resize(before);
    return false;
  }

 private:
  std::shared_ptr<MemoryUse> use_;
  size_t size_ = 0;
};

}  // namespace tenantry
