// Puts the entries that the proxy refused among those that the broker answered.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "tenancy/rules/exchange.h"

namespace tenantry {

class RefusalMerger {
 public:
  explicit RefusalMerger(std::span<const RefusedEntry> refused);

  /// Every array of a reply that is still to be merged.
  void merge(Value& response);
  /// One array of the reply, which may come in parts. `last` adds what lies beyond the broker's entries.
  void merge(const Value& response, Value& array, bool last);

 private:
  /// Those for one array, in order.
  struct Run {
    std::vector<const RefusedEntry*> entries;
    size_t next = 0;
    size_t passed = 0;  // the entries of the array so far, the broker's too
  };

  static void merge_run(Run& run, Value& array, bool last);

  std::map<const Field*, Run> top_level_;
  std::multimap<std::string_view, Run> by_group_;
};

}  // namespace tenantry
