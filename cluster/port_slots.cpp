#include "cluster/port_slots.h"

#include <algorithm>
#include <vector>

namespace tenantry {

Slots plan_slots(uint16_t range_size, const std::set<int32_t>& brokers, Slots agreed) {
  if (range_size == 0) return agreed;
  std::set<uint16_t> free;
  for (uint16_t slot = 0; slot < range_size; ++slot) free.insert(slot);
  for (const auto& [broker, slot] : agreed) free.erase(slot);
  std::vector<int32_t> displaced;
  for (const int32_t broker : brokers) {
    if (!agreed.contains(broker) && free.erase(static_cast<uint16_t>(broker % range_size)) == 0)
      displaced.push_back(broker);
  }
  for (const int32_t broker : displaced) {
    if (free.empty()) {
      const auto gone =
          std::ranges::find_if(agreed, [&](const auto& entry) { return !brokers.contains(entry.first); });
      if (gone == agreed.end()) break;
      free.insert(gone->second);
      agreed.erase(gone);
    }
    // From the top, since the next brokers to join most likely own the low ones.
    agreed.emplace(broker, *free.rbegin());
    free.erase(*free.rbegin());
  }
  return agreed;
}

}  // namespace tenantry
