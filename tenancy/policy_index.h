// What a Policy works out once for each namespace and client, and every connection shares.
#pragma once

#include <array>
#include <map>
#include <string>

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
};

}  // namespace tenantry
