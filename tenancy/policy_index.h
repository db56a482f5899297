// What a Policy works out once for each namespace and client, and every connection shares.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenancy/grant_index.h"

namespace tenantry {

struct NamespaceIndex {
  std::array<PatternMap<bool>, all_kinds.size()> adopted;  // indexed by Kind
  PatternMap<bool> local_names;
  PatternMap<bool> written_by_relay;  // cluster names
  TextMap<std::string> aliases;       // from a topic's cluster name to its first alias
};

struct ClientIndex {
  GrantIndex grants;
  const Namespace* home = nullptr;
  Rights anywhere;
  std::map<TokenDigest, const Token*> tokens;
  /// The client's `groups` and `transactional_ids`, indexed by Kind. Null stands for all.
  std::array<std::shared_ptr<const PatternMap<bool>>, kafka_kinds.size()> own_ids{};
  Quota quota{};        // the effective one, but for what its team has set
  uint64_t serial = 0;  // unlike an address, never used again
  /// What `Principal` last concluded of an earlier version of the client, in the low byte under its serial.
  /// Threads share it through `std::atomic_ref`, which leaves the index movable.
  mutable uint64_t last_comparison = 0;
};

/// Every client of a Policy is one of these.
struct IndexedClient : Client {
  explicit IndexedClient(Client client)
      : Client(std::move(client)), index{GrantIndex(std::vector<Grant>())} {}

  ClientIndex index;
  size_t position = 0;  // among the clients of the files
};

}  // namespace tenantry
