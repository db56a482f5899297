// Decides whether a change of policy may be made, and keeps every name in use where it leads. No I/O.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "control/state/draft.h"
#include "control/topics/topic_inventory.h"
#include "http/api_error.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

struct ChangeTerms {
  std::string tenant;      // of an operator who is tied to one, and may gain nothing beyond it
  bool release = false;    // whether a namespace may go and leave its topics to nobody
  bool offboards = false;  // such names are noted as their tenant's leftovers
};

/// What every cluster holds.
struct Survey {
  TopicInventory inventory;
  ExistingNames names;
};

/// The files must outlive the result.
RightsByRule rights_by_rule_in(const Config& files);

/// Whether the clusters must be asked before the change can be judged. Taking a token or a right away never
/// needs that.
bool needs_survey(const EffectiveConfig& before, const EffectiveConfig& after, const ChangeTerms& terms);

struct AcceptedChange {
  /// Those that were proposed and, where names could move, one for each topic that exists.
  std::vector<StateRecord> records;
  std::shared_ptr<const EffectiveConfig> after;
  std::vector<std::string> released{};  // topics that are left to nobody
};
struct SurveyNeeded {};
using Verdict = std::variant<AcceptedChange, ApiError, SurveyNeeded>;

/// Judges the change from `proposed.before()` to the draft's state under `files`. `survey` may be null.
/// `like` saves composing those files again, if the caller has done so.
Verdict check_policy_change(const Draft& proposed, std::shared_ptr<const Config> files, const Survey* survey,
                            const ChangeTerms& terms, const EffectiveConfig* like = nullptr);

}  // namespace tenantry
