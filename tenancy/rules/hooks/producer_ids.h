// Keeps producers apart on a partition. A broker knows one by its id alone, and takes any id that it is
// given.
#pragma once

#include <string_view>

#include "protocol/record_batch.h"
#include "tenancy/rules/context.h"

namespace tenantry {

/// Whether batches for this topic reach the broker with the producer id that they came with. `spelling` is
/// empty for a write by topic id.
bool keeps_producer_id(const Principal& principal, const Topic& topic, std::string_view spelling);

/// For a batch that may not keep its id. `transaction` is the cluster name of the request's transactional id.
/// It may add to `context.lookup`, and then changes nothing.
void confine_producer_id(Context& context, const Topic& topic, std::string_view spelling,
                         std::string_view transaction, BatchHeader& batch);

/// Whether the id was handed out to the caller's home. If that is unknown, the transaction joins
/// `context.lookup`, and the verdict holds only if `lookup` stays empty.
bool is_own_producer(Context& context, std::string_view transaction, int64_t producer_id);

}  // namespace tenantry
