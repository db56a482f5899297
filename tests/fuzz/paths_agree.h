// The paths that skip decoding must give what the rule table gives.
#pragma once

#include "tests/fuzz/script.h"

namespace tenantry::fuzz {

/// For a Produce request; any other passes.
void require_request_paths_agree(const Setting& setting, const Message& request);
/// For a reply to Produce, Fetch or ShareFetch; any other passes.
void require_reply_paths_agree(const Setting& setting, const Message& request, const Message& reply);

}  // namespace tenantry::fuzz
