// Tells the requests that only take access away, which nothing else may hold up.
#pragma once

#include "control/api/call.h"

namespace tenantry::api {

/// By the policy that the call sees. For a request that `handler` would refuse, it is false or throws the
/// same. The answer can show in the status, so it never depends on an object that the operator may not see.
bool is_revocation(Json (*handler)(Call&), const Call& call);

}  // namespace tenantry::api
