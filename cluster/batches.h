// Splits a long list into parts that each make a request of moderate size.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tenantry {

inline constexpr size_t entries_per_request = 500;

template <typename T>
std::vector<std::span<const T>> batches_of(const std::vector<T>& all) {
  std::vector<std::span<const T>> batches;
  for (size_t first = 0; first < all.size(); first += entries_per_request)
    batches.push_back(std::span(all).subspan(first, std::min(entries_per_request, all.size() - first)));
  return batches;
}

}  // namespace tenantry
