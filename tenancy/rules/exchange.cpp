#include "tenancy/rules/exchange.h"

#include <algorithm>

namespace tenantry {
namespace {

std::pair<Kind, std::string_view> key_of(const Asked& name) {
  return {name.kind, name.cluster_name};
}

}  // namespace

void Exchange::index_names() {
  if (asked.size() > 1) std::ranges::stable_sort(asked, {}, key_of);
}

std::span<Asked> Exchange::spellings_of(Kind kind, std::string_view cluster_name) {
  const auto found = std::ranges::equal_range(asked, std::pair(kind, cluster_name), {}, key_of);
  return {found.begin(), found.end()};
}

}  // namespace tenantry
