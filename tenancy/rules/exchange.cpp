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

std::span<Asked> Exchange::spellings_of(Kind kind) {
  const auto found = std::ranges::equal_range(asked, kind, {}, &Asked::kind);
  return {found.begin(), found.end()};
}

size_t Exchange::footprint() const {
  size_t bytes = refused_bytes + batches.size() * sizeof(SentBatch) + member.size();
  for (const Asked& name : asked) bytes += sizeof name + name.cluster_name.size() + name.written.size();
  for (const std::string& name : creatable) bytes += sizeof name + name.size();
  return bytes + (pattern ? max_pattern_bytes : 0);
}

}  // namespace tenantry
