// Passwords and tokens. No message from here quotes one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/document/setting.h"
#include "tenancy/token.h"

namespace tenantry {

/// In files that are sent for a plan, it stands for `plain` or `verifier`. Its value is a token's
/// fingerprint, or empty.
inline constexpr std::string_view withheld_key = "withheld";
/// The `source` of such a token is this, and then that value.
inline constexpr std::string_view withheld_value = "value ";

/// `{ env = "NAME" }`, `{ file = "path" }` or `{ plain = "text" }`.
std::optional<std::string> read_secret(const Setting& field);

/// A secret or a verifier, perhaps with an expiry and a label. `login` is the client's full login, or empty
/// to take any verifier.
std::optional<Token> read_token(const Setting& field, std::string_view login);
/// A list of their verifiers, which is slow to make for tokens that were given in the clear.
std::string toml_of_tokens(const std::vector<Token>& tokens);

}  // namespace tenantry
