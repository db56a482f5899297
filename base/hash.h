// The hash functions that tokens and logins use.
#pragma once

#include <cstdint>

namespace tenantry {

enum class Hash : uint8_t { sha256, sha512 };

}  // namespace tenantry
