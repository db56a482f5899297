// A service account whose bearer token is short-lived. A thread of its own renews it, so no login waits.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "tenancy/login/sasl_client.h"

namespace tenantry {

struct IssuedToken {
  std::string text;
  std::chrono::seconds lifetime;
};

/// Blocks, until `abandoned` says that it need not. Throws std::runtime_error, with no secret in its message.
using TokenSource = std::function<IssuedToken(const std::function<bool()>& abandoned)>;

/// Renews a token after half of its life, and goes on using it while that fails.
std::shared_ptr<const SaslAccount> make_renewed_account(TokenSource source, SaslExtensions extensions);

}  // namespace tenantry
