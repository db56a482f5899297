// Brings the clusters and the topic records into step with each other.
#pragma once

#include "control/state/state_store.h"
#include "control/topics/topic_inventory.h"

namespace tenantry {

struct RescanScope {
  std::optional<std::set<std::string>> names;  // absent for every topic
  std::string tenant;                          // empty for every tenant
  std::vector<std::string> clusters;           // none for all of them
  bool copies = true;                          // whether it may make and grow topics
  ByName<Deletion> spent{};                    // old enough to be forgotten, if they are finished
};

/// Asks the clusters, after `known` was taken. Blocks.
TopicInventory take_inventory(AdminPool& admins, std::shared_ptr<const State> known,
                              const RescanScope& scope);

/// Blocks. Throws std::runtime_error if the state cannot be reached; other clusters' faults are in the
/// summary.
RescanSummary rescan(StateStore& store, AdminPool& admins, const RescanScope& scope);

/// Deletes these topics by their ids, and gives, by name, the clusters that are rid of them. Blocks.
ByName<std::set<std::string>> delete_by_id(AdminPool& admins, const ByName<Deletion>& deletions,
                                           RescanSummary& summary);
/// Takes those clusters off the lists of `deletions`, and notes in `summary` each deletion that is then
/// finished.
void record_progress(Draft& draft, const ByName<Deletion>& deletions,
                     const ByName<std::set<std::string>>& done, RescanSummary& summary);

}  // namespace tenantry
