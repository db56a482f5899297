// The text that SASL mechanisms share, in both directions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tenancy/token.h"

namespace tenantry::sasl {

inline constexpr std::string_view plain = "PLAIN";
inline constexpr std::string_view scram_sha_256 = "SCRAM-SHA-256";
inline constexpr std::string_view scram_sha_512 = "SCRAM-SHA-512";
inline constexpr std::string_view oauthbearer = "OAUTHBEARER";

/// Nothing for a mechanism that is not SCRAM.
std::optional<Hash> scram_hash_of(std::string_view mechanism);

/// Removes the text up to the next separator, or all of it, and returns it without the separator.
std::string_view take_field(std::string_view& text, char separator);
/// Removes the next comma-separated field, and returns its value if it is `key=value`.
std::optional<std::string_view> take_attribute(std::string_view& text, char key);

/// A name with `,` and `=` written as `=2C` and `=3D`.
std::string escape_name(std::string_view name);
std::optional<std::string> unescape_name(std::string_view text);

/// Removes the header that starts a SCRAM or OAUTHBEARER login (RFC 5801), and returns its authorization
/// id, which may be empty. Nothing if it is malformed or demands channel binding.
std::optional<std::string> take_gs2_header(std::string_view& text);

std::string random_nonce();

}  // namespace tenantry::sasl
