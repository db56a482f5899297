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
  std::vector<std::string> audiences;  // a token must name one of them, unless there are none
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

/// A JWT that has been checked.
struct JwtClaims {
  std::string issuer;
  std::string subject;  // the text of `login_claim`, or else of `sub`
  bool has_login_claim = false;
  WallTime expires;
  std::string payload;  // every claim, as JSON
};

struct JwtRefusal {
  std::string reason;
  std::string subject{};   // as the token claims it; empty if it is no JWT
  bool undecided = false;  // the token may be good, but its key cannot be had now
};

using JwtVerdict = std::variant<JwtClaims, JwtRefusal>;

/// Whether the text has a JWT's three parts, and a header that is JSON.
bool looks_like_jwt(std::string_view token);
/// The text of a claim, for which nothing vouches. Empty if there is none.
std::string unchecked_claim(std::string_view token, const std::string& name);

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

  /// It may wait for the key source. `other_audience`, unless empty, will do as well as those of the rules.
  JwtVerdict verify(std::string_view token, WallTime now, const std::string& other_audience = {});
  KeyStatus key_status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenantry
