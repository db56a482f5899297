// What a reload with other files would do. It goes through a reload's own checks, and changes nothing.
#pragma once

#include <memory>
#include <vector>

#include "base/json.h"
#include "control/policy/survey.h"

namespace tenantry {

struct PlanRequest {
  std::shared_ptr<const EffectiveConfig> running;  // under the last files that passed
  std::shared_ptr<const Config> proposed;          // from `load_sent_config`
  /// Whether the caller may learn that a token in its files is one that the proxy has.
  bool compares_tokens = false;
  TakeSurvey take_survey;
};

/// `refused`, `changes`, `access`, `names`, `disconnected` and `warnings`, each a list. Blocks while the
/// clusters are asked.
Json make_plan(const PlanRequest& request);

}  // namespace tenantry
