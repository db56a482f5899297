// The proxy's own connection to one broker. It blocks, so it is never used on an I/O thread.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cluster/connection/metadata.h"

namespace tenantry {

/// Every call throws std::runtime_error, naming the broker and the cause, when it fails.
class BrokerClient {
 public:
  using Abandoned = tenantry::Abandoned;

  /// Connects, learns the broker's versions and logs in. `patient` is as in BrokerRequest.
  BrokerClient(std::shared_ptr<const Upstream> upstream, HostPort address, Abandoned abandoned = nullptr,
               bool patient = true);

  const HostPort& address() const { return address_; }
  const std::shared_ptr<const Upstream>& upstream() const { return upstream_; }
  bool speaks(Api api, int16_t version = -1) const { return has_version(versions_->ranges, api, version); }

  /// For a request that merely reads, in the newest version that the broker has.
  Value call(Api api, const Value& request, int16_t at_most = Versions{}.max);
  /// Sends another client's frame. Waits for the reply, which has no length, until abandoned. Only a request
  /// that merely reads may be sent a second time, when its connection has gone silent.
  std::string forward(std::string_view frame);

 private:
  BrokerReply run(BrokerRequest request);

  std::shared_ptr<const Upstream> upstream_;
  HostPort address_;
  Abandoned abandoned_;
  bool patient_;
  ConnectionPool pool_;
  std::shared_ptr<const BrokerVersions> versions_;
};

}  // namespace tenantry
