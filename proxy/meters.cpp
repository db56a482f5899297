#include "proxy/meters.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How much unused quota can be saved up. More would let a tenant run well over its rate for a moment.
constexpr Clock::duration quota_burst = 250ms;
constexpr Clock::duration minute = 1min;

int64_t count_of(const TextMap<int64_t>& counts, const std::string& key) {
  const auto found = counts.find(key);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

Meters::Ticket Meters::add(TextMap<int64_t>& counts, const std::string& key, int64_t amount, int64_t* total) {
  auto& entry = *counts.try_emplace(key).first;
  entry.second += amount;
  if (total != nullptr) *total += amount;
  return {&entry, [this, &counts, amount, total](auto* counted) {
            const std::lock_guard lock(mutex_);
            if (total != nullptr) *total -= amount;
            counted->second -= amount;
            if (counted->second == 0) counts.erase(counts.find(counted->first));
          }};
}

Meters::TicketOrReason Meters::enter(const Limits& limits) {
  const std::lock_guard lock(mutex_);
  if (count_of(connections_, {}) < limits.connections) return add(connections_, {}, 1);
  return fmt::format("the proxy is at its limit of {} (connections)", limits.connections);
}

Meters::TicketOrReason Meters::enter_from(const std::string& address, const Limits& limits) {
  const std::lock_guard lock(mutex_);
  if (count_of(connections_by_address_, address) < limits.connections_per_address) {
    return add(connections_by_address_, address, 1);
  }
  return fmt::format("its address is at the limit of {} (connections_per_address)",
                     limits.connections_per_address);
}

Meters::TicketOrReason Meters::enter_home(const Namespace& home) {
  const std::string id = home.id();
  const std::lock_guard lock(mutex_);
  const std::optional<int64_t> quota = home.quota.connections;
  if (!quota || count_of(connections_by_home_, id) < *quota) return add(connections_by_home_, id, 1);
  return fmt::format("namespace {} is at its quota of {} connections", id, *quota);
}

void Meters::count_failed_login(const std::string& address, const Limits& limits, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (failed_logins_.size() >= sweep_at_) {
    std::erase_if(failed_logins_, [&](const auto& entry) { return entry.second.covers(minute, now); });
    constexpr size_t least_sweep = 1024;
    sweep_at_ = 2 * failed_logins_.size() + least_sweep;
  }
  failed_logins_[address].spend(minute / limits.failed_logins_per_minute, minute, now);
}

bool Meters::may_try_login(const std::string& address, const Limits& limits, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  const auto found = failed_logins_.find(address);
  return found == failed_logins_.end() || found->second.covers(minute / limits.failed_logins_per_minute, now);
}

Meters::Ticket Meters::reserve(const std::string& home, size_t bytes, const Limits& limits) {
  const int64_t budget = limits.buffered_bytes;
  const auto amount = static_cast<int64_t>(bytes);
  const std::lock_guard lock(mutex_);
  const int64_t for_home = count_of(held_by_home_, home) + amount;
  // The last quarter is for namespaces that hold little, so that two greedy ones cannot starve the rest.
  const int64_t ceiling = for_home <= budget / 64 ? budget : budget - budget / 4;
  if (for_home > budget / 2 || held_ + amount > ceiling) return nullptr;
  return add(held_by_home_, home, amount, &held_);
}

Clock::duration Meters::charge(const Namespace& home, Action action, size_t bytes, Clock::time_point now) {
  const bool producing = action == Action::produce;
  const std::optional<int64_t>& rate =
      producing ? home.quota.produce_bytes_per_second : home.quota.fetch_bytes_per_second;
  if (!rate) return {};
  const std::chrono::duration<double> cost(static_cast<double>(bytes) / static_cast<double>(*rate));
  const std::string id = home.id();
  const std::lock_guard lock(mutex_);
  return (producing ? produced_ : fetched_)[id].spend(std::chrono::duration_cast<Clock::duration>(cost),
                                                      quota_burst, now);
}

}  // namespace tenantry
