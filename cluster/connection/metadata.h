// The proxy's own Metadata requests, and their replies.
#pragma once

#include <functional>

#include "cluster/connection/broker_call.h"

namespace tenantry {

/// A Metadata request that creates nothing: for every topic, or for none.
Value metadata_request(bool all_topics);
/// Refuses the reply of a broker that does not know its cluster yet. One for every topic is left for
/// `for_each_topic`.
BrokerRequest metadata_call(Value request);
/// Decodes one topic at a time, since a whole listing would take twenty times its size.
void for_each_topic(const BrokerReply& listing, const std::function<void(const Value&)>& visit);
HostPort address_in(const Value& broker);

}  // namespace tenantry
