// Splits a long list into parts that each make a request of moderate size.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tenantry {

inline constexpr size_t entries_per_request = 500;

template <typename T>
std::vector<std::span<const T>> batches_of(const std::vector<T>& all, size_t size = entries_per_request) {
  std::vector<std::span<const T>> batches;
  for (size_t first = 0; first < all.size(); first += size)
    batches.push_back(std::span(all).subspan(first, std::min(size, all.size() - first)));
  return batches;
}

}  // namespace tenantry
