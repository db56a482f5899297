// The hosts of an ACL, and the address that a client comes from.
#pragma once

#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

/// IPv4 is mapped into IPv6. The default is every address; as a client's, it stands for an unknown one.
struct Network {
  uint8_t length = 0;  // in bits
  std::array<uint8_t, 16> bytes{};

  Network cut_to(uint8_t shorter) const {
    Network network{shorter};
    for (unsigned bit = 0; bit < shorter; bit += 8) {
      const unsigned dropped = shorter - bit >= 8 ? 0 : 8 - (shorter - bit);
      network.bytes.at(bit / 8) = static_cast<uint8_t>(bytes.at(bit / 8) >> dropped << dropped);
    }
    return network;
  }
  auto operator<=>(const Network&) const = default;
};

/// `*`, an address, or one with a prefix's length.
inline std::optional<Network> parse_network(std::string_view text) {
  if (text == "*") return Network{};
  const std::string address(text.substr(0, text.find('/')));
  Network network{128, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}};
  const bool is_ipv4 = inet_pton(AF_INET, address.c_str(), &network.bytes[12]) == 1;
  if (!is_ipv4 && inet_pton(AF_INET6, address.c_str(), network.bytes.data()) != 1) return std::nullopt;
  if (address.size() == text.size()) return network;
  const unsigned most = is_ipv4 ? 32 : 128;
  unsigned length = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + address.size() + 1, end, length);
  if (parsed.ec != std::errc{} || parsed.ptr != end || length > most) return std::nullopt;
  return network.cut_to(static_cast<uint8_t>(128 - most + length));
}

}  // namespace tenantry
