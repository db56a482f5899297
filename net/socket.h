// Socket addresses and options.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "config/model/config.h"

namespace tenantry {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);

  bool operator==(const SocketAddress& other) const;
};

/// A final dot tells the resolver to skip its search list. Certificates and TLS server names have none.
std::string_view without_final_dot(std::string_view host);
/// An IPv4 address that came over IPv6 is given in its own form.
HostPort to_host_port(const SocketAddress& address);
HostPort local_address(int fd);

/// Turns Nagle's delay off, and keep-alive on at a pace that keeps a NAT's or balancer's entry alive.
void tune(int fd);
/// Starts to connect without blocking. Empty, with errno set, if that failed at once.
Descriptor start_connecting(const SocketAddress& address);
/// The errno of a connection attempt that has ended, or zero.
int connect_error(int fd);

/// Closing it will then drop what has not been sent.
void reset_on_close(int socket);

}  // namespace tenantry
