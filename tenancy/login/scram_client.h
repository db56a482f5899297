// The client's side of SCRAM (RFC 5802).
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tenancy/login/sasl_client.h"
#include "tenancy/token.h"

namespace tenantry {

/// `make_nonce` must give fresh random text each time.
std::shared_ptr<const SaslAccount> make_scram_account(Hash hash, std::string username, std::string password,
                                                      std::function<std::string()> make_nonce);

}  // namespace tenantry
