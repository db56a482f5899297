#include "tenancy/token.h"

#include <algorithm>
#include <mutex>

#include "base/crypto.h"
#include "base/text.h"
#include "tenancy/scram_keys.h"

namespace tenantry {
namespace {

// After the prefix, in Base64url: the salt, the digest, then the stored and server key of each hash.
constexpr std::string_view verifier_prefix = "tenantry-v1.";
constexpr std::array hashes{Hash::sha256, Hash::sha512};
constexpr size_t verifier_size = scram::salt_size + std::tuple_size_v<TokenDigest> +
                                 2 * (crypto::size_of(Hash::sha256) + crypto::size_of(Hash::sha512));

TokenDigest to_digest(std::string_view bytes) {
  TokenDigest digest{};
  std::copy_n(bytes.begin(), digest.size(), digest.begin());
  return digest;
}

}  // namespace

struct Token::Scram {
  struct Clear {
    std::string login;
    std::string secret;
  };
  std::optional<Clear> clear;  // absent for a verifier, which comes with its salt and keys
  std::string salt;
  std::array<std::once_flag, hashes.size()> derived;
  std::array<ScramKeys, hashes.size()> keys;
};

Token Token::from_secret(std::string_view login, std::string_view secret) {
  Token token;
  token.digest_ = to_digest(crypto::digest(Hash::sha256, secret));
  token.scram_ = std::make_shared<Scram>();
  token.scram_->clear = Scram::Clear{std::string(login), std::string(secret)};
  return token;
}

std::optional<Token> Token::from_verifier(std::string_view verifier) {
  if (!verifier.starts_with(verifier_prefix)) return std::nullopt;
  const auto bytes = crypto::from_base64url(verifier.substr(verifier_prefix.size()));
  if (!bytes || bytes->size() != verifier_size) return std::nullopt;

  size_t offset = 0;
  const auto take = [&](size_t count) {
    offset += count;
    return bytes->substr(offset - count, count);
  };
  Token token;
  token.scram_ = std::make_shared<Scram>();
  token.scram_->salt = take(scram::salt_size);
  token.digest_ = to_digest(take(token.digest_.size()));
  for (const Hash hash : hashes) {
    ScramKeys& keys = token.scram_->keys.at(static_cast<size_t>(hash));
    keys.stored_key = take(crypto::size_of(hash));
    keys.server_key = take(crypto::size_of(hash));
  }
  return token;
}

bool Token::made_for(std::string_view login) const {
  return scram_->clear ? scram_->clear->login == login : scram_->salt == scram::salt_for(login);
}

const ScramKeys& Token::scram_keys(Hash hash) const {
  const auto index = static_cast<size_t>(hash);
  ScramKeys& keys = scram_->keys.at(index);
  if (const auto& clear = scram_->clear) {
    std::call_once(scram_->derived.at(index), [&] {
      keys = scram::derive_keys(hash, clear->secret, scram::salt_for(clear->login), scram::iterations).kept;
    });
  }
  return keys;
}

std::string Token::verifier() const {
  std::string bytes = scram_->clear ? scram::salt_for(scram_->clear->login) : scram_->salt;
  bytes.append(digest_.begin(), digest_.end());
  for (const Hash hash : hashes) bytes += scram_keys(hash).stored_key + scram_keys(hash).server_key;
  return std::string(verifier_prefix) + crypto::to_base64url(bytes);
}

std::string Token::id() const {
  constexpr size_t id_bytes = 6;
  return to_hex(std::string(digest_.begin(), digest_.begin() + id_bytes));
}

std::string Token::fingerprint() const {
  constexpr size_t kept_bytes = 3;
  const std::string text = "fingerprint " + std::string(digest_.begin(), digest_.end());
  return to_hex(crypto::digest(Hash::sha256, text).substr(0, kept_bytes));
}

std::string random_token() {
  // Hex needs no quoting in a shell, a JAAS line or a URL, and never starts like a flag.
  return to_hex(crypto::random_bytes(32));
}

std::string make_verifier(std::string_view login, std::string_view token) {
  return Token::from_secret(login, token).verifier();
}

}  // namespace tenantry
