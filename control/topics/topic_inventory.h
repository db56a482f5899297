// What the clusters were seen to hold, and what that makes of the topic records. No I/O.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/admin/admin_pool.h"
#include "control/state/draft.h"

namespace tenantry {

struct TopicInventory {
  /// The state before the clusters were asked. A record that has changed since is newer than what they said.
  std::shared_ptr<const State> known;
  std::map<std::string, TopicFactsByName> topics;  // by cluster; one that did not answer is absent
  Unreachable unreachable;
  std::optional<std::set<std::string>> only_names;  // absent if every topic was asked for
  std::string only_tenant;                          // empty for all of them

  /// Every name that is seen, recorded or being deleted, among those asked for.
  std::set<std::string> names() const;
  bool covers(std::string_view space_id) const;
  bool is_outdated(const State& state, const std::string& cluster_name) const;
};

/// Each list holds cluster names.
struct RescanSummary {
  size_t topics = 0;
  std::vector<std::string> recorded;
  std::vector<std::string> unowned;
  std::vector<std::string> deactivated;
  std::vector<std::string> reactivated;
  std::vector<std::string> updated;  // its partitions or clusters had changed
  std::vector<std::string> copied;
  std::vector<std::string> grown;
  std::vector<std::string> deleted;
  Unreachable unreachable;
  std::vector<std::string> faults;
};

/// Where a topic is, by cluster, less any that is being deleted.
std::map<std::string, TopicFacts> places_of(const TopicInventory& inventory, const State& state,
                                            const std::string& cluster_name);

/// Records new topics under their owners, and brings the other records up to date.
RescanSummary record_inventory(Draft& draft, const TopicInventory& inventory);

/// Drops what was seen of each name beyond its owner's clusters: a namesake there is not ours to change.
void keep_to_own_clusters(TopicInventory& inventory, const Policy& policy);

int64_t seconds_since_1970();

}  // namespace tenantry
