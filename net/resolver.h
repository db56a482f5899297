// Names to addresses, without waiting for DNS.
//
// getaddrinfo cannot be cancelled, so each look-up has a thread that nobody joins. The last good answer is
// used while a look-up hangs or fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/socket.h"

namespace tenantry {

struct Resolution {
  std::vector<SocketAddress> addresses;  // the one that last answered first, then the two families in turn
  bool pending = false;                  // a look-up is under way
  std::string fault;                     // why there is no address
};

bool is_ip_address(const std::string& host);

/// What is known now. Starts a look-up unless that is under a second old. Thread-safe, as all here.
Resolution look_up_name(const HostPort& name);
/// Puts this address of the name first from now on.
void prefer_address(const HostPort& name, const SocketAddress& address);
/// Waits a few seconds at most. Throws std::runtime_error if the name does not resolve.
std::vector<SocketAddress> resolve(const HostPort& name);

/// Hands out each address of a name once, those that it gains meanwhile too.
class AddressQueue {
 public:
  explicit AddressQueue(HostPort name) : name_(std::move(name)) {}

  const HostPort& name() const { return name_; }
  std::optional<SocketAddress> next();
  bool has_given_any() const { return !given_.empty(); }
  /// These two are as of the last `next`.
  bool is_pending() const { return last_.pending; }
  std::string fault() const;

 private:
  HostPort name_;
  Resolution last_;
  std::vector<SocketAddress> given_;
};

}  // namespace tenantry
