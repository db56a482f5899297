// Finds out what the service account may do, with requests that change nothing.
#pragma once

#include <string>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

/// An ACL, spelled as kafka-acls.sh spells it.
struct Right {
  std::string resource;  // topic, group, transactional-id or cluster
  std::string operation;

  auto operator<=>(const Right&) const = default;
};

std::vector<Right> lacking_on_cluster(ClusterAdmin& cluster);
std::vector<Right> lacking_on_topic(ClusterAdmin& cluster, const std::string& name);
/// On a group and a transactional id that start with `prefix`.
std::vector<Right> lacking_on_ids(ClusterAdmin& cluster, const std::string& prefix);

/// A name that starts with `prefix` and that nobody uses.
std::string unused_name(const std::string& prefix);
/// Empty if the account may not read them.
std::map<std::string, std::string> broker_settings(ClusterAdmin& cluster,
                                                   const std::vector<std::string>& names);

}  // namespace tenantry
