// The proxy's answer to ApiVersions: the overlap of the rule table and the brokers' ranges.
#pragma once

#include "protocol/value.h"
#include "proxy/session/session_host.h"

namespace tenantry {

/// The last that a failover listener offers, since a topic has another id on each cluster.
inline constexpr int16_t last_produce_by_name = 12;

Value answer_api_versions(const Value& request, int16_t version, const SessionHost& host);

/// For a version newer than ours. It is sent in the form of version 0, which every client reads.
Value refuse_api_versions();

}  // namespace tenantry
