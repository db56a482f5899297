#include "tenancy/rules/exchange.h"

#include <algorithm>

namespace tenantry {
namespace {

std::pair<Kind, ClusterNameView> key_of(const RequestedName& name) {
  return {name.kind, name.cluster_name};
}

}  // namespace

void Exchange::index_names() {
  if (names.size() > 1) std::ranges::stable_sort(names, {}, key_of);
}

std::span<RequestedName> Exchange::find_names(Kind kind, ClusterNameView cluster_name) {
  const auto found = std::ranges::equal_range(names, std::pair(kind, cluster_name), {}, key_of);
  return {found.begin(), found.end()};
}

std::span<RequestedName> Exchange::find_names(Kind kind) {
  const auto found = std::ranges::equal_range(names, kind, {}, &RequestedName::kind);
  return {found.begin(), found.end()};
}

size_t Exchange::footprint() const {
  size_t bytes = refused_bytes + (batches.size() + deferred.size()) * sizeof(SentBatch) + member.size();
  for (const RequestedName& name : names)
    bytes += sizeof name + name.cluster_name.size() + name.client_name.size();
  for (const ClusterName& name : creatable) bytes += sizeof name + name.size();
  for (const auto& change : partition_changes) bytes += sizeof change + change.first.size();
  return bytes + (pattern ? max_pattern_bytes : 0);
}

}  // namespace tenantry
