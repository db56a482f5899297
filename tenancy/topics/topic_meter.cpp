#include "tenancy/topics/topic_meter.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace tenantry {

void TopicMeter::add(std::string_view cluster_name, TopicBytes bytes) {
  auto found = topics_.find(cluster_name);
  if (found == topics_.end()) {
    if (topics_.size() >= capacity) keep_heaviest(capacity / 2);
    found = topics_.emplace(cluster_name, TopicBytes{}).first;
  }
  found->second.produced += bytes.produced;
  found->second.fetched += bytes.fetched;
}

void TopicMeter::keep_heaviest(size_t count) {
  if (topics_.size() <= count) return;
  std::vector<TextMap<TopicBytes>::iterator> entries;
  entries.reserve(topics_.size());
  for (auto entry = topics_.begin(); entry != topics_.end(); ++entry) entries.push_back(entry);
  const auto first_light = entries.begin() + static_cast<ptrdiff_t>(count);
  std::ranges::nth_element(entries, first_light, std::greater<>(),
                           [](const auto& entry) { return entry->second.total(); });
  for (auto light = first_light; light != entries.end(); ++light) topics_.erase(*light);
}

}  // namespace tenantry
