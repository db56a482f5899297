// The account that a cluster's `sasl` describes.
#pragma once

#include <memory>

#include "config/model/config.h"
#include "tenancy/login/sasl_client.h"

namespace tenantry {

/// Those who ask for the same one share it, and so its token. Thread-safe.
std::shared_ptr<const SaslAccount> service_account_for(const SaslConfig& sasl);

/// What the handshake names.
std::string wire_mechanism_of(const SaslConfig& sasl);

}  // namespace tenantry
