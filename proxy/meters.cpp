#include "proxy/meters.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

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
  failed_logins_.spend(address, minute / limits.failed_logins_per_minute, now);
}

bool Meters::may_try_login(const std::string& address, const Limits& limits, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  return failed_logins_.covers(address, minute / limits.failed_logins_per_minute, now);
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
  return (producing ? produced_ : fetched_).spend(id, std::chrono::duration_cast<Clock::duration>(cost), now);
}

}  // namespace tenantry
