// Carries a librdkafka client's requests over the proxy's own broker connections, for their TLS, their login
// and their way with names and silent brokers.
//
// librdkafka 2.0.2 cannot do that itself: Kafka 4 refuses its SCRAM nonce, it never renews a login, and from
// PEM text it sends no certificate chain.
#pragma once

#include <future>
#include <list>
#include <mutex>

#include "cluster/connection/upstream.h"

namespace tenantry::rdkafka {

/// Its destructor waits until the client has closed every socket. Each request must have a reply, so the
/// client may not produce with acks=0.
class Bridge {
 public:
  explicit Bridge(const ClusterConfig& cluster);

  /// Turns `socket` into a local one that leads to the broker at `host:port`. Gives an errno, or zero.
  int connect(int socket, std::string_view broker);

 private:
  std::shared_ptr<const Upstream> upstream_;
  std::mutex mutex_;
  std::list<std::future<void>> connections_;
};

}  // namespace tenantry::rdkafka
