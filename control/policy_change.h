// Decides whether a change of policy may be made, and keeps every existing name with its owner. Calls block.
#pragma once

#include <string>
#include <vector>

#include "control/admins.h"
#include "control/draft.h"

namespace tenantry {

struct ChangeTerms {
  std::string tenant;    // of an operator who is tied to one, and may gain nothing beyond it
  bool release = false;  // whether a namespace may go and leave its topics to nobody
};

struct CheckedChange {
  World world;
  std::vector<std::string> released;
};

/// Checks the change to the overlay that the draft holds, or from the draft's files to `files`. Where names
/// could change hands it asks the clusters, and adds records for the topics that exist. Throws a Rejection
/// or, if a cluster cannot answer, another std::runtime_error.
CheckedChange check_policy_change(Draft& draft, std::shared_ptr<const Config> files, Admins& admins,
                                  const ChangeTerms& terms);

}  // namespace tenantry
