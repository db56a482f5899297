// Makes a namespace's bounds hold for the settings that the proxy's own new topics leave out.
#pragma once

#include <optional>

#include "cluster/admin/admin.h"
#include "tenancy/model.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

class BoundedTopics {
 public:
  explicit BoundedTopics(ClusterAdmin& cluster) : cluster_(cluster) {}

  /// Asks a broker for its defaults, the first time that a namespace has bounds. Throws as ClusterAdmin does.
  NewTopic complete(NewTopic topic, const Namespace& space);
  /// The same for settings that are put back to their defaults.
  SettingChanges complete(SettingChanges changes, const Namespace& space);

 private:
  ClusterAdmin& cluster_;
  std::optional<BrokerSettings> defaults_;
};

}  // namespace tenantry
