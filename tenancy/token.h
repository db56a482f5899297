// A client's password, kept in a form that can be checked.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "base/time.h"

namespace tenantry {

using TokenDigest = std::array<uint8_t, 32>;

struct ScramKeys {
  std::string stored_key;
  std::string server_key;
};

class Token {
 public:
  /// A token given in the clear. `login` is the client's full login, from which the SCRAM salt derives.
  static Token from_secret(std::string_view login, std::string_view secret);
  /// A token given as the verifier that `token new` prints; nothing if the text is not one.
  static std::optional<Token> from_verifier(std::string_view verifier);

  /// SHA-256 of the token. It also tells one token from another across reloads.
  const TokenDigest& digest() const { return digest_; }
  /// False for a verifier that was made for another login.
  bool made_for(std::string_view login) const;
  /// Slow on first use for a token given in the clear, so not for I/O threads. Thread-safe.
  const ScramKeys& scram_keys(Hash hash) const;

  /// What `from_verifier` takes. As slow as `scram_keys`.
  std::string verifier() const;
  /// Names a token that was issued live. It is part of the digest, so it would help to guess one that a
  /// person chose.
  std::string id() const;

  /// Tells a client's tokens apart, and is too short to stand for one.
  std::string fingerprint() const;

  std::optional<WallTime> expires;
  /// The same as it was given, which may lie beyond what the clock can hold.
  std::optional<std::chrono::sys_seconds> given_expiry;
  std::string label;
  std::string source;  // the variable or the file that a policy takes it from; else empty
  bool issued_live = false;

 private:
  struct Scram;
  TokenDigest digest_{};
  std::shared_ptr<Scram> scram_;
};

std::string random_token();
std::string make_verifier(std::string_view login, std::string_view token);

}  // namespace tenantry
