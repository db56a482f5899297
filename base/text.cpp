#include "base/text.h"

#include <boost/algorithm/hex.hpp>

namespace tenantry {

std::string printable(std::string_view text) {
  constexpr size_t longest = 300;  // more than any topic name
  std::string result = "\"";
  for (const char c : text.substr(0, longest)) {
    if (c == '"' || c == '\\') {
      result += '\\';
      result += c;
    } else if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += "\\x" + to_hex({&c, 1});
    }
  }
  return result + (text.size() > longest ? "\"..." : "\"");
}

std::string to_hex(std::string_view bytes) {
  std::string hex(bytes.size() * 2, '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), hex.begin());
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  try {
    return boost::algorithm::unhex(std::string(hex));
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
}

}  // namespace tenantry
