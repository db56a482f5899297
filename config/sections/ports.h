// The ports that serve brokers, and clashes among all the ports that listeners open.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/document/setting.h"
#include "config/model/config.h"

namespace tenantry {

/// `"9093-9102"`, one port, or a table from broker id to port.
std::optional<BrokerPorts> read_broker_ports(const Setting& field);

/// Whether the two have a port for the same brokers, in the same way.
bool have_same_shape(const BrokerPorts& a, const BrokerPorts& b);

class OpenPorts {
 public:
  /// Reports at `field` the first of the ports that is open already. `use` names them in messages.
  void open(const std::string& host, const std::vector<uint16_t>& ports, const Setting& field,
            const std::string& use);

 private:
  struct Use {
    std::string host;
    Place place;
    std::string name;
  };
  std::multimap<uint16_t, Use> uses_;
};

}  // namespace tenantry
