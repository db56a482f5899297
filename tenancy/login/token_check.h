// Tries a client's tokens in a way that does not tell a stranger whether the client exists.
#pragma once

#include <functional>
#include <string>

#include "tenancy/login/sasl_server.h"

namespace tenantry {

SaslStep failed_login(std::string login, std::string reason);

/// The last step of a login by token, less its reply. `matches` runs as often for an unknown login as for a
/// client with a few tokens, whichever of them matches, and must itself take constant time.
SaslStep check_tokens(const Policy& policy, std::string login, WallTime now,
                      const std::function<bool(const Token&)>& matches);

}  // namespace tenantry
