// Tries a client's tokens in a way that does not tell a stranger whether the client exists.
#pragma once

#include <functional>
#include <string>

#include "tenancy/access/team.h"
#include "tenancy/login/sasl_server.h"

namespace tenantry {

inline constexpr const char* unknown_login = "unknown login";

SaslStep failed_login(std::string login, std::string reason);

/// The last step of a login by token, less its reply. `matches` runs as often for an unknown login as for a
/// client with a few tokens, whichever of them matches, and must itself take constant time.
SaslStep check_tokens(const Policy& policy, std::string login, WallTime now,
                      const std::function<bool(const Token&)>& matches);

/// Null unless the login is that of a team's user, which has a password of that hash.
const ScramCredential* find_password(const Policy& policy, std::string_view login, Hash hash);
/// Tells one password from another.
TokenDigest digest_of(const ScramCredential& password);
/// The last step of such a login, less its reply.
SaslStep check_password(std::string login, const ScramCredential& password, std::string_view stored_key);

}  // namespace tenantry
