// Turns a JWKS document (RFC 7517) into keys that check signatures.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

struct SigningKey {
  std::string id;                       // empty for none
  std::vector<std::string> algorithms;  // those that its type, its curve and its `alg` allow
  std::string pem;
};

/// A well-formed key set, by which the issuer has withdrawn every key that is of use here.
struct NoSigningKey : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Leaves out keys of other types and uses. Throws NoSigningKey if that leaves none, and std::runtime_error
/// for a document that is no key set.
std::vector<SigningKey> parse_jwks(std::string_view document);

}  // namespace tenantry
