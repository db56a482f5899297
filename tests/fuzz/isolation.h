// What may cross the proxy under `two_tenants()`, worked out without the code that enforces it.
#pragma once

#include "tests/unit/support/talk.h"

namespace tenantry::fuzz {

/// Every name and id in a request for the broker is one that the client may use.
void require_isolated_request(const Forwarded& sent);

/// All that each side has sent so far.
struct Heard {
  std::string from_client;
  std::string from_broker;
};

/// Every name, id and address in a reply is the client's to see, or is something that it wrote itself.
void require_isolated_reply(const Value& reply, Dialect dialect, const Heard& heard, StandInHost& host);

}  // namespace tenantry::fuzz
