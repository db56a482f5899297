#include "net/proxy_header.h"

#include <arpa/inet.h>

#include <cstring>
#include <sstream>

#include "net/socket.h"
#include "protocol/wire.h"

namespace tenantry {
namespace {

using State = ProxyHeader::State;
using namespace std::string_view_literals;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;

HostPort address_from(std::string_view ip, uint16_t port) {
  SocketAddress address;
  if (ip.size() == sizeof(in_addr)) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, ip.data(), ip.size());
    std::memcpy(&address.storage, &v4, sizeof v4);
  } else {
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v6.sin6_addr, ip.data(), ip.size());
    std::memcpy(&address.storage, &v6, sizeof v6);
  }
  return to_host_port(address);
}

ProxyHeader parse_text(std::string_view bytes) {
  constexpr size_t longest = 107;
  const size_t end = bytes.substr(0, longest).find("\r\n");
  if (end == std::string_view::npos) return {bytes.size() < longest ? State::incomplete : State::invalid};
  std::istringstream line{std::string(bytes.substr(text_signature.size(), end - text_signature.size()))};
  std::string family;
  std::string source;
  std::string destination;
  int source_port = -1;
  int destination_port = -1;
  line >> family;
  if (family == "UNKNOWN") return {State::complete, end + 2};
  line >> source >> destination >> source_port >> destination_port;
  char ip[sizeof(in6_addr)];
  const bool v4 = family == "TCP4";
  if (line.fail() || !line.eof() || (!v4 && family != "TCP6") || source_port < 0 ||
      source_port > UINT16_MAX || inet_pton(v4 ? AF_INET : AF_INET6, source.c_str(), ip) != 1) {
    return {};
  }
  return {State::complete, end + 2,
          address_from({ip, v4 ? sizeof(in_addr) : sizeof ip}, static_cast<uint16_t>(source_port))};
}

ProxyHeader parse_binary(std::string_view bytes) {
  constexpr uint8_t local_command = 0x20;
  constexpr uint8_t proxy_command = 0x21;
  constexpr uint8_t tcp4 = 0x11;
  constexpr uint8_t tcp6 = 0x21;
  Reader reader(bytes, max_proxy_header);
  reader.take(binary_signature.size());
  const auto command = reader.number<uint8_t>();
  const auto family = reader.number<uint8_t>();
  Reader addresses(reader.take(reader.number<uint16_t>()));
  if (!reader.ok()) return {reader.starved() ? State::incomplete : State::invalid};
  if (command != local_command && command != proxy_command) return {};
  if (command == local_command || (family != tcp4 && family != tcp6))
    return {State::complete, reader.position()};
  const std::string_view source = addresses.take(family == tcp4 ? sizeof(in_addr) : sizeof(in6_addr));
  addresses.take(source.size());
  const auto port = addresses.number<uint16_t>();
  return addresses.ok() ? ProxyHeader{State::complete, reader.position(), address_from(source, port)}
                        : ProxyHeader{};
}

}  // namespace

ProxyHeader parse_proxy_header(std::string_view bytes) {
  if (bytes.starts_with(text_signature)) return parse_text(bytes);
  if (bytes.starts_with(binary_signature)) return parse_binary(bytes);
  return {text_signature.starts_with(bytes) || binary_signature.starts_with(bytes) ? State::incomplete
                                                                                   : State::invalid};
}

}  // namespace tenantry
