// Maps a large Metadata listing off the I/O thread, where it would hold up other tenants for milliseconds.
#pragma once

#include <memory>
#include <string>

#include "tenancy/rules/exchange.h"
#include "tenancy/rules/surroundings.h"

namespace tenantry {

struct Cluster;
struct Snapshot;

/// What a listing needs to know, safe on any thread and after its connection has gone.
std::unique_ptr<Surroundings> detached_surroundings(std::shared_ptr<const Snapshot> snapshot, size_t listener,
                                                    Cluster& cluster);

/// It shares nothing with the connection: a listing uses no spelling that the connection has remembered.
struct DetachedListing {
  void run() noexcept;

  std::unique_ptr<Surroundings> surroundings;
  Session session;
  Exchange exchange;
  std::string bytes;  // the broker's reply after its header; once run, the client's frame
  std::string fault{};
};

}  // namespace tenantry
