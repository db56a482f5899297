// The settings that a broker gives a topic that leaves them out. No I/O: the caller sends the request.
#pragma once

#include <cstdint>

#include "protocol/value.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

/// A DescribeConfigs request, for that same broker.
Value broker_settings_request(int32_t broker);
/// Empty if the service account may not read them.
BrokerSettings read_broker_settings(const Value& reply);
/// One, as in Kafka, if the broker does not say.
int32_t default_partitions_in(const BrokerSettings& settings);

}  // namespace tenantry
