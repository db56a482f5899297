#include "cluster/connection/round_trips.h"

#include <algorithm>
#include <set>

namespace tenantry {

std::optional<Clock::duration> RoundTrips::of(const HostPort& address) const {
  const std::lock_guard lock(mutex_);
  if (entries_.empty()) return std::nullopt;
  const auto found = entries_.find(address.text());
  if (found != entries_.end() && found->second.round_trip) return found->second.round_trip;
  Clock::duration slowest{};
  for (const auto& [name, entry] : entries_) slowest = std::max(slowest, entry.round_trip.value_or(slowest));
  return slowest;
}

void RoundTrips::sort_by_health(std::vector<HostPort>& addresses) const {
  const std::lock_guard lock(mutex_);
  std::ranges::stable_partition(addresses, [&](const HostPort& address) {
    const auto found = entries_.find(address.text());
    return found == entries_.end() || !found->second.is_failing;
  });
}

void RoundTrips::note_answer(const HostPort& address, Clock::duration round_trip) {
  const std::lock_guard lock(mutex_);
  entries_[address.text()] = {round_trip, false};
}

void RoundTrips::note_failure(const HostPort& address) {
  const std::lock_guard lock(mutex_);
  entries_[address.text()].is_failing = true;
}

void RoundTrips::keep_only(const std::vector<HostPort>& addresses) {
  std::set<std::string> keys;
  for (const HostPort& address : addresses) keys.insert(address.text());
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return !keys.contains(entry.first); });
}

}  // namespace tenantry
