// The PROXY protocol, versions 1 and 2, by which a balancer passes on the client's address.
#pragma once

#include <optional>
#include <string_view>

#include "config/model/config.h"

namespace tenantry {

/// More than any version 1 header, and room for the extensions that balancers add to version 2.
inline constexpr size_t max_proxy_header = 4096;

struct ProxyHeader {
  enum class State : uint8_t { incomplete, invalid, complete };
  State state = State::invalid;
  size_t size = 0;
  std::optional<HostPort> client;  // absent for the balancer's own health check
};

ProxyHeader parse_proxy_header(std::string_view bytes);

}  // namespace tenantry
