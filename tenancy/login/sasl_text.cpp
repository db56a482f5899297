#include "tenancy/login/sasl_text.h"

#include "base/crypto.h"
#include "base/text.h"

namespace tenantry::sasl {

std::optional<Hash> scram_hash_of(std::string_view mechanism) {
  if (mechanism == scram_sha_256) return Hash::sha256;
  if (mechanism == scram_sha_512) return Hash::sha512;
  return std::nullopt;
}

std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

std::optional<std::string_view> take_attribute(std::string_view& text, char key) {
  const std::string_view field = take_field(text, ',');
  if (field.size() < 3 || field[0] != key || field[1] != '=') return std::nullopt;
  return field.substr(2);
}

std::string escape_name(std::string_view name) {
  std::string text;
  for (const char c : name) {
    switch (c) {
      case ',': text += "=2C"; break;
      case '=': text += "=3D"; break;
      default: text += c;
    }
  }
  return text;
}

std::optional<std::string> unescape_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    if (text.starts_with("=2C") || text.starts_with("=3D")) {
      name += text[1] == '2' ? ',' : '=';
      text.remove_prefix(3);
    } else if (text.front() == '=' || text.front() == '\0') {
      return std::nullopt;
    } else {
      name += text.front();
      text.remove_prefix(1);
    }
  }
  return name;
}

std::optional<std::string> take_gs2_header(std::string_view& text) {
  // `y` is a client that could bind the channel, and has seen that we do not offer to.
  if (!text.starts_with("n,") && !text.starts_with("y,")) return std::nullopt;
  text.remove_prefix(2);
  if (text.find(',') == std::string_view::npos) return std::nullopt;
  const std::string_view field = take_field(text, ',');
  if (field.empty()) return std::string();
  if (!field.starts_with("a=")) return std::nullopt;
  return unescape_name(field.substr(2));
}

std::string random_nonce() {
  return to_hex(crypto::random_bytes(18));
}

}  // namespace tenantry::sasl
