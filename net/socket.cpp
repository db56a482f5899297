#include "net/socket.h"

#include <netinet/tcp.h>
#include <unistd.h>

#include <boost/asio/ip/tcp.hpp>
#include <cstring>

namespace tenantry {

using boost::asio::ip::tcp;

bool SocketAddress::operator==(const SocketAddress& other) const {
  return size == other.size && std::memcmp(&storage, &other.storage, size) == 0;
}

std::string_view without_final_dot(std::string_view host) {
  return host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0));
}

HostPort to_host_port(const SocketAddress& address) {
  tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), &address.storage, std::min<size_t>(address.size, endpoint.capacity()));
  boost::asio::ip::address ip = endpoint.address();
  if (ip.is_v6() && ip.to_v6().is_v4_mapped()) ip = make_address_v4(boost::asio::ip::v4_mapped, ip.to_v6());
  return {ip.to_string(), endpoint.port()};
}

HostPort local_address(int fd) {
  SocketAddress address;
  getsockname(fd, reinterpret_cast<sockaddr*>(&address.storage), &address.size);
  return to_host_port(address);
}

void tune(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  // Linux starts after two hours, and cloud balancers forget a flow after four minutes.
  const int idle_seconds = 60;
  const int probe_seconds = 10;
  const int probes = 6;
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof probes);
}

Descriptor start_connecting(const SocketAddress& address) {
  Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return {};
  tune(socket.get());
  const int result =
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address.storage), address.size);
  return result == 0 || errno == EINPROGRESS ? std::move(socket) : Descriptor{};
}

int connect_error(int fd) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void reset_on_close(int socket) {
  const linger none{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

}  // namespace tenantry
