// Turns a JWKS document (RFC 7517) into keys that check signatures.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

struct SigningKey {
  std::string id;                       // empty for none
  std::vector<std::string> algorithms;  // those that its type, its curve and its `alg` allow
  std::string pem;
};

/// Leaves out keys of other types and uses. Throws std::runtime_error if that leaves none.
std::vector<SigningKey> parse_jwks(std::string_view document);

}  // namespace tenantry
