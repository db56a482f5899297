// The server's side of SCRAM (RFC 5802).
#pragma once

#include <memory>
#include <string>

#include "tenancy/login/sasl_server.h"

namespace tenantry {

/// `nonce` must be fresh and random.
std::unique_ptr<SaslServer> make_scram_server(Hash hash, std::shared_ptr<const Policy> policy,
                                              std::string nonce);

}  // namespace tenantry
