// The most common reply of all, a Produce that went well, renamed without being decoded.
#pragma once

#include <string>

#include "protocol/wire.h"
#include "tenancy/rules/exchange.h"

namespace tenantry {

/// `reader` is at the reply's body. Appends the client's frame, or returns false and leaves `frame` as it was
/// if the reply holds anything but numbers and the topics that were asked for: `map_response` takes those.
bool rename_plain_produce_reply(const SessionState& session, Exchange& exchange, Reader reader,
                                std::string& frame);

}  // namespace tenantry
