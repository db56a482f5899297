// Whose transactional producers are whose, as far as this process has seen.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace tenantry {

/// A cluster hands out each producer id once, so an entry never goes stale. One that has been forgotten is
/// looked up again. Thread-safe.
class ProducerRegistry {
 public:
  void add(int64_t producer_id, const std::string& home) {
    const std::lock_guard lock(mutex_);
    if (recent_.size() >= most_recent) older_ = std::exchange(recent_, {});
    recent_.insert_or_assign(producer_id, home);
  }

  bool is_of(int64_t producer_id, const std::string& home) const {
    const std::lock_guard lock(mutex_);
    for (const Homes* homes : {&recent_, &older_}) {
      if (const auto found = homes->find(producer_id); found != homes->end()) return found->second == home;
    }
    return false;
  }

 private:
  using Homes = std::unordered_map<int64_t, std::string>;
  static constexpr size_t most_recent = 50'000;

  mutable std::mutex mutex_;
  Homes recent_;
  Homes older_;
};

}  // namespace tenantry
