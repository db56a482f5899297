// Refuses prefixes and adoptions that would give one cluster name two owners.
#pragma once

#include <array>
#include <string>

#include "config/report.h"
#include "tenancy/model.h"
#include "tenancy/text.h"

namespace tenantry {

class Claims {
 public:
  explicit Claims(Report& report) : report_(&report) {}

  void add_prefix(const Namespace& space, const Place& place);
  void add_adopted(const Namespace& space, Kind kind, const NamePattern& pattern, const Place& place);
  /// For use once every prefix has been added.
  void check_stems_against_prefixes() const;

 private:
  struct Claim {
    std::string space;
    std::string text;
    Place place;
  };

  Report* report_;
  TextMap<Claim> prefixes_;  // with dots folded, as are the stems of topics
  std::array<TextMap<Claim>, all_kinds.size()> pins_;
  std::array<TextMap<Claim>, all_kinds.size()> stems_;
};

}  // namespace tenantry
