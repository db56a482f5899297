// The proxy's answer to ApiVersions: the overlap of the rule table and the brokers' ranges.
#pragma once

#include <optional>

#include "cluster/broker_watch.h"
#include "protocol/value.h"

namespace tenantry {

Value answer_api_versions(const Value& request, int16_t version, const ClusterView& cluster,
                          std::optional<int32_t> broker_id);

/// For a version newer than ours. It is sent in the form of version 0, which every client reads.
Value refuse_api_versions();

}  // namespace tenantry
