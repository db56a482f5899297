// Decides whether a change of policy may be made, and keeps every name in use where it leads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "control/state/state_store.h"
#include "control/topics/topic_inventory.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

struct ChangeTerms {
  std::string tenant;    // of an operator who is tied to one, and may gain nothing beyond it
  bool release = false;  // whether a namespace may go and leave its topics to nobody
};

struct CheckedChange {
  EffectiveConfig effective;
  std::vector<std::string> released;
};

/// What every cluster holds.
struct Survey {
  TopicInventory inventory;
  ExistingNames names;
};

/// Whether the clusters must be asked before the change can be judged. Taking a token or a right away never
/// needs that.
bool needs_survey(const EffectiveConfig& before, const EffectiveConfig& after, const ChangeTerms& terms);

/// Blocks, and throws std::runtime_error if a cluster cannot answer.
ExistingNames survey_names(AdminPool& admins);

/// As `StateStore::change`, for an edit that calls `check_policy_change`. It first runs with no survey. If it
/// needs one, the clusters are asked while other changes go ahead, and it runs again.
void change_with_survey(StateStore& store, AdminPool& admins,
                        const std::function<void(Draft&, const Survey*)>& edit);

/// Checks the change to the overlay that the draft holds, or from the draft's files to `files`. Where names
/// could move, it adds records for the topics that exist. Throws a Rejection.
CheckedChange check_policy_change(Draft& draft, std::shared_ptr<const Config> files, const Survey* survey,
                                  const ChangeTerms& terms);

}  // namespace tenantry
