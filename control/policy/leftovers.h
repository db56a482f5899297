// The topics, groups and subjects that stay behind when a tenant is deleted, or its namespaces leave the
// policy files. They belong to nobody, so only these notes let a later purge find them. No I/O.
#pragma once

#include <string>
#include <vector>

#include "control/topics/topic_inventory.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

struct Leftover {
  Kind kind = Kind::topic;
  std::string cluster_name;
  std::string space;
  /// The namespace's clusters. For a topic, those that have it, with its id: a later namesake is another's.
  TopicIds places;
};

/// For each existing name whose namespace `after` lacks, unless `after` lists it as unowned. A namespace with
/// no prefix leaves none, since it held whatever nobody else claimed.
void note_leftovers(Draft& draft, const Policy& after, const ExistingNames& existing,
                    const TopicInventory& inventory);
/// Those that have gone, or have an owner again.
void forget_stale_leftovers(Draft& draft, const ExistingNames& existing);
void forget_leftover(Draft& draft, const Leftover& leftover);

/// Those that are still nobody's, and that the files do not list as unowned.
std::vector<Leftover> leftovers_of(const EffectiveConfig& effective, const std::string& tenant);

}  // namespace tenantry
