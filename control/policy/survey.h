// Asks the clusters and the schema registry what they hold, and commits a change of policy once it has been
// checked against that.
#pragma once

#include <functional>
#include <memory>

#include "cluster/admin/admin_pool.h"
#include "control/policy/policy_change.h"
#include "control/state/state_store.h"

namespace tenantry {

/// Blocks, and throws std::runtime_error if one cannot answer.
ExistingNames survey_names(AdminPool& admins, const Config& files);

/// Takes the state as it is before the clusters are asked. Blocks, and throws as `survey_names` does.
using TakeSurvey = std::function<Survey(std::shared_ptr<const State>)>;
TakeSurvey surveys_through(AdminPool& admins, std::shared_ptr<const Config> files);

/// Edits a draft of the latest state, and gives the verdict of `check_policy_change` on it.
using Propose = std::function<Verdict(Draft, const Survey*)>;

/// Commits what `propose` accepts, and throws its refusal. It first runs with no survey. If it needs one, the
/// clusters are asked while other changes go ahead, and it runs again.
AcceptedChange commit_checked(StateStore& store, const TakeSurvey& take_survey, const Propose& propose);

}  // namespace tenantry
