// What one worker thread counts. Only that thread writes; any may read.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/schema.h"
#include "tenancy/policy.h"

namespace tenantry {

/// With one writer, a load and a store do what a locked instruction would.
class Counter {
 public:
  void add(uint64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  /// For a counter that is only ever written this way.
  void add_from_any_thread() { value_.fetch_add(1, std::memory_order_relaxed); }
  void subtract() { value_.store(value() - 1, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

/// The clients of one home namespace.
struct alignas(64) HomeCounters {
  Counter requests;
  Counter produced_bytes;
  Counter fetched_bytes;
  Counter refusals;
  Counter throttles;
  Counter throttle_microseconds;
  Counter connections;
  Counter refused_connections;
};

struct Latencies {
  static constexpr std::array<int64_t, 16> bounds_in_microseconds{
      250,     500,     1'000,   2'500,     5'000,     10'000,    25'000,     50'000,
      100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000};

  void add(std::chrono::nanoseconds taken) {
    size_t bucket = 0;
    while (bucket < bounds_in_microseconds.size() &&
           taken > std::chrono::microseconds(bounds_in_microseconds[bucket]))
      ++bucket;
    buckets[bucket].add();
    microseconds.add(static_cast<uint64_t>(std::chrono::round<std::chrono::microseconds>(taken).count()));
  }

  Counter microseconds;
  std::array<Counter, bounds_in_microseconds.size() + 1> buckets;  // not cumulative; the last has no bound
};

class alignas(64) ThreadCounters {
 public:
  /// Takes a lock, so a connection asks once.
  std::shared_ptr<HomeCounters> of_home(const std::string& id);
  void forget_homes_not_in(const Policy& policy);
  template <typename Visit>
  void for_each_home(Visit visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, counters] : homes_) visit(id, *counters);
  }

  Latencies& latencies_of(const ApiSchema& api) { return latencies_[index_of(api)]; }
  const Latencies& latencies_of(const ApiSchema& api) const { return latencies_[index_of(api)]; }

  Counter connections;
  Counter logins;
  Counter failed_logins;
  Counter faulty_closes;

 private:
  static size_t index_of(const ApiSchema& api) { return static_cast<size_t>(&api - all_apis.data()); }

  std::vector<Latencies> latencies_{all_apis.size()};
  mutable std::mutex mutex_;
  TextMap<std::shared_ptr<HomeCounters>> homes_;
};

}  // namespace tenantry
