// Fetches what a rule has asked for, off the workers.
#pragma once

#include <functional>
#include <string>

#include "proxy/services/services.h"
#include "tenancy/rules/context.h"

namespace tenantry {

/// The connection that asks.
struct LookupOrigin {
  Services& services;
  Cluster& cluster;
  std::string cluster_name;
  std::string home;
  int32_t broker;
  std::weak_ptr<const void> presence;
};

struct LookupResult {
  Answers answers{};
  std::string fault{};  // if set, the connection cannot go on
};

/// `done` may run on any thread.
void start_lookup(const LookupOrigin& origin, const Lookup& lookup, std::function<void(LookupResult)> done);

}  // namespace tenantry
