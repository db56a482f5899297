// SCRAM's keys and proofs (RFC 5802, section 3).
#pragma once

#include <string>
#include <string_view>

#include "base/crypto.h"
#include "tenancy/token.h"

namespace tenantry::scram {

/// Part of the verifier's format, as is the salt: a change to either needs a new version.
inline constexpr int iterations = 4096;
inline constexpr size_t salt_size = 16;

/// A server sends one salt before it learns which token the client holds, so all of them share it.
inline std::string salt_for(std::string_view full_login) {
  return crypto::hmac(Hash::sha256, "tenantry scram salt v1", full_login).substr(0, salt_size);
}

struct PasswordKeys {
  std::string client_key;
  ScramKeys kept;  // what a server keeps
};

inline PasswordKeys keys_from_salted(Hash hash, std::string_view salted_password) {
  PasswordKeys keys;
  keys.client_key = crypto::hmac(hash, salted_password, "Client Key");
  keys.kept.stored_key = crypto::digest(hash, keys.client_key);
  keys.kept.server_key = crypto::hmac(hash, salted_password, "Server Key");
  return keys;
}

/// As in Kafka, the password's bytes are used as they are, without SASLprep.
inline PasswordKeys derive_keys(Hash hash, std::string_view password, std::string_view salt, int rounds) {
  std::string salted(crypto::size_of(hash), '\0');
  const int result =
      PKCS5_PBKDF2_HMAC(password.data(), crypto::length(password), crypto::bytes(salt), crypto::length(salt),
                        rounds, crypto::algorithm(hash), crypto::length(salted), crypto::writable(salted));
  crypto::require(result == 1, "derive a SCRAM key");
  return keys_from_salted(hash, salted);
}

/// Turns a client key into its proof, and a proof back into the key. `value` has the hash's size.
inline std::string mask(Hash hash, const ScramKeys& keys, std::string_view exchange, std::string_view value) {
  std::string out = crypto::hmac(hash, keys.stored_key, exchange);
  for (size_t i = 0; i < out.size(); ++i) out[i] = static_cast<char>(out[i] ^ value.at(i));
  return out;
}

inline std::string server_signature(Hash hash, const ScramKeys& keys, std::string_view exchange) {
  return crypto::hmac(hash, keys.server_key, exchange);
}

}  // namespace tenantry::scram
