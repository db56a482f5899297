// OpenSSL's hashes, random bytes and Base64, on strings.
#pragma once

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/hash.h"

namespace tenantry::crypto {

inline const unsigned char* bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}
inline unsigned char* writable(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}
inline int length(std::string_view text) {
  return static_cast<int>(text.size());
}
inline void require(bool succeeded, const char* what) {
  if (!succeeded) throw std::runtime_error(std::string("OpenSSL could not ") + what);
}

/// Fetched once: with `EVP_sha256()`, each digest would search OpenSSL's providers again.
inline const EVP_MD* algorithm(Hash hash) {
  const auto fetch = [](const char* name) {
    const EVP_MD* found = EVP_MD_fetch(nullptr, name, nullptr);
    require(found != nullptr, "find a hash function");
    return found;
  };
  static const EVP_MD* const sha256 = fetch("SHA2-256");
  static const EVP_MD* const sha512 = fetch("SHA2-512");
  return hash == Hash::sha256 ? sha256 : sha512;
}
constexpr size_t size_of(Hash hash) {
  return hash == Hash::sha256 ? 32 : 64;
}

inline std::string digest(Hash hash, std::string_view data) {
  std::string out(size_of(hash), '\0');
  require(EVP_Digest(bytes(data), data.size(), writable(out), nullptr, algorithm(hash), nullptr) == 1,
          "hash");
  return out;
}

inline std::string hmac(Hash hash, std::string_view key, std::string_view data) {
  std::string out(size_of(hash), '\0');
  const auto* result =
      HMAC(algorithm(hash), bytes(key), length(key), bytes(data), data.size(), writable(out), nullptr);
  require(result != nullptr, "compute an HMAC");
  return out;
}

/// Takes a time that depends on the lengths alone.
inline bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(bytes(a), bytes(b), a.size()) == 0;
}

inline std::string random_bytes(size_t count) {
  std::string out(count, '\0');
  require(RAND_bytes(writable(out), length(out)) == 1, "make random bytes");
  return out;
}

inline std::string to_base64(std::string_view data) {
  std::string out((data.size() + 2) / 3 * 4 + 1, '\0');
  out.resize(static_cast<size_t>(EVP_EncodeBlock(writable(out), bytes(data), length(data))));
  return out;
}

/// Accepts only the text that `to_base64` would give; OpenSSL alone lets spaces and stray bits through.
inline std::optional<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  std::string out(text.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(writable(out), bytes(text), length(text)) != length(out)) return std::nullopt;
  if (text.ends_with('=')) out.resize(out.size() - (text.ends_with("==") ? 2 : 1));
  if (to_base64(out) != text) return std::nullopt;
  return out;
}

/// The URL-safe alphabet, without padding.
inline std::string to_base64url(std::string_view data) {
  std::string out = to_base64(data);
  std::replace(out.begin(), out.end(), '+', '-');
  std::replace(out.begin(), out.end(), '/', '_');
  std::erase(out, '=');
  return out;
}

inline std::optional<std::string> from_base64url(std::string_view text) {
  if (text.find_first_of("+/=") != std::string_view::npos) return std::nullopt;
  std::string standard(text);
  std::replace(standard.begin(), standard.end(), '-', '+');
  std::replace(standard.begin(), standard.end(), '_', '/');
  standard.append((4 - text.size() % 4) % 4, '=');
  return from_base64(standard);
}

}  // namespace tenantry::crypto
