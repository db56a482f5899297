#include "tenancy/login/jwt.h"

#include <fmt/core.h>
#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <jwt/algorithm.hpp>

#include "base/crypto.h"
#include "base/text.h"
#include "tenancy/login/jose_json.h"
#include "tenancy/login/key_cache.h"
#include "tenancy/login/sasl_text.h"

namespace tenantry {
namespace {

using jose::Json;

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Undecided : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Algorithm {
  std::string_view name;
  jwt::verify_func_t verify;
};
constexpr std::array algorithms{
    Algorithm{"RS256", jwt::PEMSign<jwt::algo::RS256>::verify},
    Algorithm{"RS384", jwt::PEMSign<jwt::algo::RS384>::verify},
    Algorithm{"RS512", jwt::PEMSign<jwt::algo::RS512>::verify},
    Algorithm{"ES256", jwt::PEMSign<jwt::algo::ES256>::verify},
    Algorithm{"ES384", jwt::PEMSign<jwt::algo::ES384>::verify},
    Algorithm{"ES512", jwt::PEMSign<jwt::algo::ES512>::verify},
};

bool contains(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

struct SignedToken {
  const Algorithm* algorithm = nullptr;
  std::optional<std::string> key_id;
  std::string signed_text;
  std::string signature;  // in Base64url
  std::string payload;
};

// cpp-jwt's own decoder trusts its input (a byte over 127 is an index out of bounds), so it gets checked
// text.
SignedToken split_token(std::string_view text, const JwtRules& rules) {
  std::string_view rest = text;
  const auto header_text = crypto::from_base64url(sasl::take_field(rest, '.'));
  auto payload = crypto::from_base64url(sasl::take_field(rest, '.'));
  const auto header = header_text ? jose::parse_object(*header_text) : std::nullopt;
  if (std::count(text.begin(), text.end(), '.') != 2 || !header || !payload ||
      !crypto::from_base64url(rest)) {
    throw Refusal("the token is not a JWT");
  }
  if (header->contains("crit")) throw Refusal("the JWT has a critical extension");

  const std::string* name = jose::find_text(*header, "alg");
  if (name == nullptr) throw Refusal("the JWT names no algorithm");
  const auto* algorithm = std::ranges::find(algorithms, *name, &Algorithm::name);
  if (algorithm == algorithms.end() || !contains(rules.algorithms, *name)) {
    throw Refusal(fmt::format("the JWT's algorithm {} is not allowed", printable(*name)));
  }
  if (rest.empty()) throw Refusal("the JWT has no signature");

  SignedToken token;
  token.algorithm = algorithm;
  if (const std::string* id = jose::find_text(*header, "kid")) token.key_id = *id;
  token.signed_text = text.substr(0, text.rfind('.'));
  token.signature = rest;
  token.payload = std::move(*payload);
  return token;
}

enum class Signature : uint8_t { good, bad, no_key };

Signature try_keys(const SignedToken& token, const std::vector<SigningKey>& keys) {
  Signature result = Signature::no_key;
  for (const SigningKey& key : keys) {
    if ((token.key_id && key.id != *token.key_id) || !contains(key.algorithms, token.algorithm->name))
      continue;
    if (token.algorithm->verify(key.pem, token.signed_text, token.signature).first) return Signature::good;
    ERR_clear_error();  // or this thread's next TLS call would take it for its own
    result = Signature::bad;
  }
  return result;
}

void check_signature(const SignedToken& token, KeyCache& cache, WallTime now) {
  auto snapshot = cache.current(now);
  Signature signature = try_keys(token, snapshot->keys);
  // Without a key id, a new key looks like a bad signature.
  const auto may_be_new = [&] {
    return signature == Signature::no_key || (signature == Signature::bad && !token.key_id);
  };
  if (may_be_new()) {
    if (auto newer = cache.newer_than(snapshot, now); newer != snapshot) {
      snapshot = std::move(newer);
      signature = try_keys(token, snapshot->keys);
    }
  }
  if (signature == Signature::good) return;

  std::string reason = "the JWT's signature is wrong";
  if (signature == Signature::no_key) {
    reason = fmt::format("the key set has no {} key", token.algorithm->name);
    if (token.key_id) reason += " with the id " + printable(*token.key_id);
  }
  if (may_be_new() && !snapshot->fault.empty())
    throw Undecided(reason + "; the last read of the key set failed: " + snapshot->fault);
  throw Refusal(reason);
}

std::optional<WallTime> find_time(const Json& claims, const char* name) {
  const auto claim = claims.find(name);
  if (claim == claims.end()) return std::nullopt;
  if (!claim->is_number()) throw Refusal(fmt::format("the JWT's `{}` is not a number", name));
  constexpr double year_2200 = 7'258'118'400;  // WallTime overflows in 2262
  const std::chrono::duration<double> seconds(std::clamp(claim->get<double>(), 0.0, year_2200));
  return WallTime(std::chrono::round<std::chrono::milliseconds>(seconds));
}

JwtClaims check_claims(std::string payload, const JwtRules& rules, const std::string& other_audience,
                       WallTime now) {
  const auto claims = jose::parse_object(payload);
  if (!claims) throw Refusal("the JWT's claims are not a JSON object");

  const std::string* issuer = jose::find_text(*claims, "iss");
  if (issuer == nullptr) throw Refusal("the JWT names no issuer");
  if (*issuer != rules.issuer) throw Refusal(fmt::format("the JWT's issuer {} is wrong", printable(*issuer)));
  const auto is_named = [&](const std::string& audience) { return jose::names(*claims, "aud", audience); };
  const bool is_for_us = rules.audiences.empty() || std::ranges::any_of(rules.audiences, is_named) ||
                         (!other_audience.empty() && is_named(other_audience));
  if (!is_for_us) throw Refusal("the JWT is for another audience");

  const auto expires = find_time(*claims, "exp");
  if (!expires) throw Refusal("the JWT has no expiry");
  if (*expires <= now) throw Refusal("the JWT has expired");
  const auto starts = find_time(*claims, "nbf");
  if (starts && *starts - now > rules.clock_skew) throw Refusal("the JWT is not valid yet");

  const std::string* login = jose::find_text(*claims, rules.login_claim);
  const bool has_login = login != nullptr && !login->empty();
  const std::string* subject = has_login ? login : jose::find_text(*claims, "sub");
  if (subject == nullptr || subject->empty()) {
    throw Refusal(fmt::format("the JWT has no text in its claim {}", printable(rules.login_claim)));
  }
  return {rules.issuer, *subject, has_login, *expires, std::move(payload)};
}

/// `index` is 0 for the header, and 1 for the claims.
std::optional<Json> unchecked_part(std::string_view token, int index) {
  if (std::ranges::count(token, '.') != 2) return std::nullopt;
  if (index > 0) sasl::take_field(token, '.');
  const auto text = crypto::from_base64url(sasl::take_field(token, '.'));
  return text ? jose::parse_object(*text) : std::nullopt;
}

}  // namespace

bool looks_like_jwt(std::string_view token) {
  return unchecked_part(token, 0).has_value();
}

std::string unchecked_claim(std::string_view token, const std::string& name) {
  const std::optional<Json> claims = unchecked_part(token, 1);
  const std::string* text = claims ? jose::find_text(*claims, name) : nullptr;
  return text != nullptr ? *text : "";
}

const std::vector<std::string>& supported_jwt_algorithms() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> list;
    list.reserve(algorithms.size());
    for (const Algorithm& algorithm : algorithms) list.emplace_back(algorithm.name);
    return list;
  }();
  return names;
}

struct JwtVerifier::State {
  State(JwtRules given, KeySource source)
      : rules(std::move(given)), keys(std::move(source), rules.keys_max_age) {}

  JwtRules rules;
  KeyCache keys;
};

JwtVerifier::JwtVerifier(JwtRules rules, KeySource source)
    : state_(std::make_unique<State>(std::move(rules), std::move(source))) {}

JwtVerifier::~JwtVerifier() = default;

KeyStatus JwtVerifier::key_status() const {
  return state_->keys.status();
}

JwtVerdict JwtVerifier::verify(std::string_view token, WallTime now, const std::string& other_audience) {
  const auto subject = [&] {
    std::string login = unchecked_claim(token, state_->rules.login_claim);
    return login.empty() ? unchecked_claim(token, "sub") : login;
  };
  try {
    SignedToken parts = split_token(token, state_->rules);
    check_signature(parts, state_->keys, now);
    return check_claims(std::move(parts.payload), state_->rules, other_audience, now);
  } catch (const Refusal& refusal) {
    return JwtRefusal{refusal.what(), subject()};
  } catch (const Undecided& outage) {
    return JwtRefusal{outage.what(), subject(), true};
  }
}

}  // namespace tenantry
