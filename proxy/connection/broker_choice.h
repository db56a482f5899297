// What a broker link decides: which broker to try, and when to log in again. No I/O.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "cluster/broker_watch.h"
#include "proxy/session/in_flight_requests.h"

namespace tenantry {

/// With no `broker`, any will do: those that answer come first, from the one that `spread` picks. Empty if
/// the broker has left the cluster.
inline std::vector<int32_t> brokers_to_try(const ClusterView& view, std::optional<int32_t> broker,
                                           uint64_t spread) {
  std::vector<int32_t> ids;
  for (const auto& [id, known] : view.brokers) {
    if (broker.value_or(id) == id) ids.push_back(id);
  }
  if (ids.empty()) return ids;
  std::ranges::rotate(ids, ids.begin() + static_cast<ptrdiff_t>(spread % ids.size()));
  std::ranges::stable_partition(ids, [&](int32_t id) { return view.brokers.at(id).reachable; });
  return ids;
}

enum class LinkAction : uint8_t { send, hold, log_in_again };

/// What to do with the next request, on a link whose login must be renewed at `renew_at`. The broker ends a
/// connection whose next request finds the login expired. It takes requests one at a time, so holding one
/// back behind a slow one costs nothing.
inline LinkAction next_link_action(Clock::time_point renew_at, Clock::time_point now,
                                   const InFlightRequests& in_flight, bool all_sent) {
  if (renew_at == Clock::time_point::max()) return LinkAction::send;
  if (in_flight.broker_may_linger()) return LinkAction::hold;
  if (now < renew_at) return LinkAction::send;
  return all_sent && in_flight.empty() ? LinkAction::log_in_again : LinkAction::hold;
}

}  // namespace tenantry
