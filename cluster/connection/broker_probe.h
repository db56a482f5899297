// Asks one broker for its versions again and again, to tell whether clients can use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/connection/broker_call.h"

namespace tenantry {

/// For one thread. No call blocks.
class BrokerProbe {
 public:
  explicit BrokerProbe(HostPort address) : address_(std::move(address)) {}

  /// True if what it knows has changed.
  bool advance(const std::shared_ptr<const Upstream>& upstream, Clock::duration interval);
  /// Tries a new connection soon: a kept one says nothing of the login, the certificate or the name.
  void suspect();
  void add_sockets(std::vector<pollfd>& sockets) const;
  bool is_busy() const { return call_.has_value(); }
  Clock::time_point due_at() const { return due_at_; }
  Clock::time_point answered_at() const { return answered_at_; }

  const HostPort& address() const { return address_; }
  bool is_reachable() const { return has_verdict() && fault_.empty(); }
  bool has_verdict() const { return versions_ != nullptr || !fault_.empty(); }
  const std::string& fault() const { return fault_; }
  /// Null until it has answered once.
  const std::shared_ptr<const BrokerVersions>& versions() const { return versions_; }

 private:
  bool fail(const Upstream& upstream, std::string why);

  HostPort address_;
  ConnectionPool pool_;
  std::optional<BrokerCall> call_;
  Clock::time_point began_;
  Clock::time_point due_at_;
  Clock::time_point reconnect_at_;
  Clock::time_point answered_at_ = Clock::time_point::min();
  std::shared_ptr<const BrokerVersions> versions_;
  std::string fault_;
};

}  // namespace tenantry
