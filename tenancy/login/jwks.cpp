#include "tenancy/login/jwks.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <array>
#include <memory>

#include "base/crypto.h"
#include "base/text.h"
#include "tenancy/login/jose_json.h"
#include "tenancy/login/jwt.h"

namespace tenantry {
namespace {

using jose::Json;
template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;
using ParamBuilder = Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free>;
using Number = Owned<BIGNUM, BN_free>;

constexpr int min_rsa_bits = 2048;  // RFC 7518, section 3.3
/// A token with no key id is tried against each.
constexpr size_t most_keys = 500;

struct Curve {
  const char* name;
  const char* algorithm;
  size_t coordinate_size;
};
constexpr std::array curves{Curve{"P-256", "ES256", 32}, Curve{"P-384", "ES384", 48},
                            Curve{"P-521", "ES512", 66}};

std::string bytes_of(const Json& jwk, const std::string& member) {
  const std::string* text = jose::find_text(jwk, member);
  // Some issuers pad, though the RFC says not to.
  auto bytes = text ? crypto::from_base64url(text->substr(0, text->find_last_not_of('=') + 1)) : std::nullopt;
  if (!bytes || bytes->empty()) throw std::runtime_error("its `" + member + "` is missing or not Base64url");
  return std::move(*bytes);
}

Number number_of(const Json& jwk, const std::string& member) {
  const std::string bytes = bytes_of(jwk, member);
  Number number(BN_bin2bn(crypto::bytes(bytes), crypto::length(bytes), nullptr));
  crypto::require(number != nullptr, "read a number");
  return number;
}

std::string to_pem(const char* type, OSSL_PARAM_BLD* builder) {
  const Owned<OSSL_PARAM, OSSL_PARAM_free> params(OSSL_PARAM_BLD_to_param(builder));
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr));
  EVP_PKEY* made = nullptr;
  const bool is_key = params && context && EVP_PKEY_fromdata_init(context.get()) == 1 &&
                      EVP_PKEY_fromdata(context.get(), &made, EVP_PKEY_PUBLIC_KEY, params.get()) == 1;
  const Owned<EVP_PKEY, EVP_PKEY_free> key(made);
  if (!is_key) throw std::runtime_error("its numbers are not a public key");

  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  crypto::require(out && PEM_write_bio_PUBKEY(out.get(), key.get()) == 1, "write a public key");
  char* pem = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &pem));
  return {pem, size};
}

SigningKey read_rsa_key(const Json& jwk) {
  const Number modulus = number_of(jwk, "n");
  const Number exponent = number_of(jwk, "e");
  if (BN_num_bits(modulus.get()) < min_rsa_bits) throw std::runtime_error("it has fewer than 2048 bits");
  // With an exponent of 1, anyone could sign.
  if (BN_is_one(exponent.get()) || !BN_is_odd(exponent.get())) throw std::runtime_error("its `e` is unsound");
  const ParamBuilder builder(OSSL_PARAM_BLD_new());
  crypto::require(builder && OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get()) &&
                      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get()),
                  "describe an RSA key");
  return {.algorithms = {"RS256", "RS384", "RS512"}, .pem = to_pem("RSA", builder.get())};
}

SigningKey read_ec_key(const Json& jwk) {
  const auto* curve =
      std::ranges::find_if(curves, [&](const Curve& c) { return jose::names(jwk, "crv", c.name); });
  if (curve == curves.end()) throw std::runtime_error("its curve is not P-256, P-384 or P-521");
  std::string point = "\4";  // uncompressed
  for (const char* member : {"x", "y"}) {
    const std::string coordinate = bytes_of(jwk, member);
    if (coordinate.size() > curve->coordinate_size) throw std::runtime_error("its point is too long");
    point.append(curve->coordinate_size - coordinate.size(), '\0').append(coordinate);
  }
  const ParamBuilder builder(OSSL_PARAM_BLD_new());
  crypto::require(
      builder && OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve->name, 0) &&
          OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                           point.size()),
      "describe an EC key");
  return {.algorithms = {curve->algorithm}, .pem = to_pem("EC", builder.get())};
}

SigningKey read_key(const Json& jwk) {
  if ((jwk.contains("use") && !jose::names(jwk, "use", "sig")) ||
      (jwk.contains("key_ops") && !jose::names(jwk, "key_ops", "verify"))) {
    throw std::runtime_error("it is not for signatures");
  }
  const bool is_rsa = jose::names(jwk, "kty", "RSA");
  if (!is_rsa && !jose::names(jwk, "kty", "EC")) throw std::runtime_error("its `kty` is not RSA or EC");
  SigningKey key = is_rsa ? read_rsa_key(jwk) : read_ec_key(jwk);
  if (const std::string* id = jose::find_text(jwk, "kid")) key.id = *id;
  if (const std::string* only = jose::find_text(jwk, "alg")) {
    std::erase_if(key.algorithms, [&](const std::string& algorithm) { return algorithm != *only; });
    if (key.algorithms.empty()) throw std::runtime_error("it cannot check its `alg`, " + printable(*only));
  }
  return key;
}

}  // namespace

std::vector<SigningKey> parse_jwks(std::string_view document) {
  const auto root = jose::parse_object(document);
  if (!root || !root->contains("keys") || !root->at("keys").is_array()) {
    throw std::runtime_error("the key set is not a JSON object with a `keys` array");
  }
  if (root->at("keys").size() > most_keys)
    throw std::runtime_error("the key set has more than " + std::to_string(most_keys) + " keys");
  std::vector<SigningKey> keys;
  std::string first_fault;
  for (const Json& jwk : root->at("keys")) {
    try {
      keys.push_back(read_key(jwk));
    } catch (const std::runtime_error& fault) {
      ERR_clear_error();
      if (first_fault.empty()) first_fault = std::string("; the first is left out because ") + fault.what();
    }
  }
  if (keys.empty()) throw NoSigningKey("the key set has no key that can check signatures" + first_fault);
  return keys;
}

std::optional<std::string> find_jwks_fault(std::string_view document) {
  try {
    parse_jwks(document);
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

}  // namespace tenantry
