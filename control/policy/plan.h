// What a reload with other files would do. It goes through a reload's own checks, and changes nothing.
#pragma once

#include <memory>
#include <vector>

#include "base/json.h"
#include "config/document/includes.h"
#include "control/policy/survey.h"

namespace tenantry {

struct PlanRequest {
  std::shared_ptr<const EffectiveConfig> running;  // under the last files that passed
  std::vector<SentFile> proposed;
  /// Whether the caller may learn that a token in its files is one that the proxy has.
  bool compares_tokens = false;
  TakeSurvey take_survey;
};

/// `refused`, `changes`, `access`, `names`, `disconnected` and `warnings`, each a list. Blocks while the
/// clusters are asked. Throws an ApiError if the files have a fault.
Json make_plan(const PlanRequest& request);

}  // namespace tenantry
