// The quota on partitions made or deleted, as in KIP-599. Guards check and note each topic; the request is
// charged once it is sure to be forwarded; and what the broker refuses is given back.
#pragma once

#include <cstdint>
#include <optional>

#include "tenancy/rules/context.h"

namespace tenantry {

/// Whether the request counts against such a quota.
bool counts_partition_changes(const Context& context);
/// Why one more topic may not change now. A topic of any size may, while the quota is not used up.
std::optional<Refusal> check_partition_changes(Context& context);
void note_partition_changes(Context& context, const Topic& topic, int64_t partitions);
void charge_partition_changes(Context& context);
void refund_partition_changes(Context& context, ClusterNameView cluster_name);

}  // namespace tenantry
