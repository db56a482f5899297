// The state log on a Kafka topic.
#pragma once

#include <memory>

#include "cluster/admin/admin_pool.h"
#include "control/state/state_log.h"

namespace tenantry {

std::unique_ptr<StateLog> make_kafka_state_log(const StateConfig& config, AdminPool& admins);

}  // namespace tenantry
