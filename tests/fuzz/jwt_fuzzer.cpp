// OAUTHBEARER messages, the JWTs in them, and key sets.
#include "tenancy/login/jwt.h"

#include <openssl/core_names.h>

#include <jwt/algorithm.hpp>

#include "base/crypto.h"
#include "tenancy/login/issuers.h"
#include "tenancy/login/sasl_server.h"
#include "tests/fuzz/fuzzer.h"

namespace tenantry::fuzz {
namespace {

using crypto::to_base64url;

/// The issuer signs any header and claims; or a stranger has them and no signature; or writes it all.
enum Target : uint8_t { signed_claims, forged_claims, message, key_set, targets };

constexpr WallTime now(std::chrono::seconds(1'800'000'000));

struct Signer {
  Signer() {
    const jwt::EC_PKEY_uptr key(EVP_EC_gen("P-256"), jwt::ev_pkey_deletor);
    const auto number = [&](const char* name) {
      BIGNUM* value = nullptr;
      EVP_PKEY_get_bn_param(key.get(), name, &value);
      std::string bytes(32, '\0');
      BN_bn2binpad(value, crypto::writable(bytes), crypto::length(bytes));
      BN_free(value);
      return to_base64url(bytes);
    };
    keys = R"({"keys":[{"kty":"EC","crv":"P-256","kid":"k","use":"sig","alg":"ES256","x":")" +
           number(OSSL_PKEY_PARAM_EC_PUB_X) + R"(","y":")" + number(OSSL_PKEY_PARAM_EC_PUB_Y) +
           R"("},{"kty":"RSA","kid":"r","key_ops":["verify"],"e":"AQAB","n":")" +
           to_base64url(std::string(256, '\xc5')) + "\"}]}";
    const jwt::BIO_uptr out(BIO_new(BIO_s_mem()), jwt::bio_deletor);
    PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    char* pem = nullptr;
    const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &pem));
    private_pem.assign(pem, size);
  }

  std::string keys;
  std::string private_pem;
};

const Signer& issuer() {
  static const Signer made;
  return made;
}

bool logs_in(std::string_view bytes) {
  static const Authorities authorities{
      std::make_shared<const Policy>(
          PolicySpec{{.namespaces = {{"public", "default"}}},
                     {{.name = "app", .vertical = "default", .tenant = "public", .home = "public/default"}}}),
      std::make_shared<const Issuers>(Issuers{{Issuer(
          "the-issuer", {.rules = {{.claim = "realm.roles", .match = "kafka-(.*)", .home = "$1/default"}}},
          std::make_shared<JwtVerifier>(JwtRules{"the-issuer", {"kafka"}}, [] { return issuer().keys; }))}})};
  const SaslStep step = make_sasl_server("OAUTHBEARER", authorities)->step(bytes, now);
  require(!contains(step.reason, "\n"), "a token's text broke a log line");
  if (step.state == SaslStep::State::failed) return false;
  require(step.credential.expires > now, "an expired token passed");
  return true;
}

std::string bearer(const std::string& text, std::string_view signature) {
  return "n,,\1auth=Bearer " + text + '.' + to_base64url(signature) + "\1\1";
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string header = R"({"alg":"ES256","kid":"k"})";
  const std::string claims = R"({"iss":"the-issuer","aud":["kafka"],"sub":"app","nbf":1,"exp":1900000000})";
  return {
      input_of(signed_claims, {header, claims, ""}),
      input_of(
          signed_claims,
          {header,
           R"({"realm":{"roles":["kafka-public"]},"sub":"x","iss":"the-issuer","aud":"kafka","exp":1900000000})",
           ""}),
      input_of(forged_claims, {header, claims, std::string(64, 's')}),
      input_of(forged_claims, {R"({"alg":"RS256"})", claims, std::string(256, 's')}),
      input_of(message, {bearer(to_base64url(header) + '.' + to_base64url(claims), "signature")}),
      input_of(key_set, {issuer().keys})};
}

void run(std::string_view input) {
  const unsigned target = take_choice(input) % targets;
  if (target == key_set) {
    find_jwks_fault(input);
    return;
  }
  if (target == message) return require(!logs_in(input), "a token that nobody signed passed");
  const std::vector<std::string_view> parts = parts_of(input);
  if (parts.size() != 3) return;
  const std::string text = to_base64url(parts[0]) + '.' + to_base64url(parts[1]);
  if (target == forged_claims) return require(!logs_in(bearer(text, parts[2])), "a forged signature passed");
  if (logs_in(bearer(text, jwt::PEMSign<jwt::algo::ES256>::sign(issuer().private_pem, text).first))) {
    // JSON can also write a letter as an escape.
    const bool is_for_us = contains(parts[1], R"("the-issuer")") && contains(parts[1], R"("kafka")");
    require(is_for_us || contains(parts[1], "\\u"), "another issuer's or audience's token passed", parts[1]);
  }
}

}  // namespace tenantry::fuzz
