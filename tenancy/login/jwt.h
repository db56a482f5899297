// Checks the JWTs that clients present with OAUTHBEARER.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenancy/token.h"

namespace tenantry {

struct JwtRules {
  std::string issuer;
  std::vector<std::string> audiences;  // a token must name one of them
  std::string login_claim = "sub";
  std::vector<std::string> algorithms{"RS256", "ES256"};
  std::chrono::seconds clock_skew{30};     // allowed on `nbf`; `exp` is exact
  std::chrono::seconds keys_max_age{300};  // after it the key set is read again

  bool operator==(const JwtRules&) const = default;
};

/// The algorithms that `JwtRules` may name. All are asymmetric.
const std::vector<std::string>& supported_jwt_algorithms();

/// Why a JWKS document is of no use, or nothing if it has a key that can check signatures.
std::optional<std::string> find_jwks_fault(std::string_view document);

struct JwtClaims {
  std::string login;
  WallTime expires;
};

/// The token may be good, but its key cannot be had now.
struct KeysUnavailable {
  std::string reason;
};

/// What a key source throws if it can name the kind of fault.
struct KeySourceError : std::runtime_error {
  KeySourceError(std::string_view kind, const std::string& message)
      : std::runtime_error(message), cause(kind) {}

  std::string_view cause;  // a literal
};

struct KeyStatus {
  bool is_up = true;                             // unless the last read failed
  std::map<std::string, uint64_t> failed_reads;  // by cause
};

/// Thread-safe.
class JwtVerifier {
 public:
  /// Gives the JWKS document, or throws std::runtime_error. It runs on a thread of the verifier's, whose
  /// destructor waits for it.
  using KeySource = std::function<std::string()>;

  JwtVerifier(JwtRules rules, KeySource source);
  ~JwtVerifier();

  /// The claims, or the reason for refusing the token. It may wait for the key source.
  std::variant<JwtClaims, std::string, KeysUnavailable> verify(std::string_view token, WallTime now);
  KeyStatus key_status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenantry
