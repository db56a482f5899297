// One client's grants, by what they are on.
#pragma once

#include <string_view>
#include <vector>

#include "tenancy/pattern_map.h"

namespace tenantry {

class GrantIndex {
 public:
  explicit GrantIndex(const std::vector<Grant>& grants);

  /// What `tenant/*` gives.
  Rights on_tenant(std::string_view tenant) const;
  Rights on_all_of(const Namespace& space) const;
  /// Includes `on_all_of`.
  Rights on_topic(const Namespace& space, std::string_view local_name) const;
  /// Whether there is a grant on the namespace or on anything in it.
  bool reaches(std::string_view tenant, std::string_view name) const;

 private:
  struct Scope {
    Rights on_all;
    PatternMap<Rights> on_topics;
  };

  template <typename Read>
  Rights sum(std::string_view tenant, std::string_view name, Read read) const;

  TextMap<TextMap<Scope>> scopes_;  // by tenant, then by namespace or `*`
};

}  // namespace tenantry
