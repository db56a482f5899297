// What the admin port's handlers work with.
#pragma once

#include "control/billing/usage_recorder.h"
#include "control/inspect/traffic.h"
#include "control/state/state_store.h"
#include "control/topics/topic_registrar.h"
#include "control/usage/demand_tracker.h"
#include "proxy/services/control_plane.h"

namespace tenantry {

namespace schemas {
class FrontDoor;
}

class FailoverPins;
class FileChanges;

struct ApiServices {
  DataPlane& data_plane;
  AdminPool& admins;
  StateStore& store;
  FileChanges& file_changes;
  FailoverPins& failover_pins;
  TopicRegistrar& registrar;
  const Traffic& traffic;
  const DemandTracker& demand;
  const CensusTaker& census;
  const UsageRecorder& usage_recorder;
  UsageIndex& usage_index;
  const schemas::FrontDoor* front_door;  // null without `[schema_registry]`
};

}  // namespace tenantry
