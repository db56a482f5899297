// Moves a group's offsets, and deletes groups. Calls block and throw as ClusterAdmin's do.
#pragma once

#include "cluster/admin/groups.h"
#include "cluster/admin/offsets.h"

namespace tenantry {

/// False if the group has members, in which case Kafka changes nothing.
bool set_offsets(ClusterAdmin& cluster, const GroupSummary& group, const Offsets& offsets);
/// The same. A group that has gone already counts as deleted.
bool delete_group(ClusterAdmin& cluster, const GroupSummary& group);
/// Has each member leave, as it would by itself. One whose connection was cut would otherwise stay for its
/// session's time-out.
void remove_members(ClusterAdmin& cluster, const GroupFacts& group);

}  // namespace tenantry
