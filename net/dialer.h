// Opens one connection to a name. It races the name's addresses, and gives none up for being slow.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "net/outbound.h"
#include "net/resolver.h"

namespace tenantry {

/// How long nothing may move before a server's next address is tried too.
inline constexpr std::chrono::milliseconds next_address_after{300};

class Dialer {
 public:
  /// Starts on the first address without blocking. `tls` may be null, and must outlive it.
  Dialer(HostPort name, const TlsContext* tls);

  /// Waits for at most `limit`. Null if no connection is established yet. Throws std::runtime_error with the
  /// cause once every address has failed.
  std::unique_ptr<Outbound> await(std::chrono::milliseconds limit);

 private:
  /// False if there is no other address.
  bool dial_next();

  AddressQueue addresses_;
  const TlsContext* tls_;
  std::vector<std::unique_ptr<Outbound>> attempts_;
  Clock::time_point dialed_at_;
  std::string fault_;
};

}  // namespace tenantry
