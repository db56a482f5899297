// Refuses prefixes, adoptions and pins that would give one cluster name two owners.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "config/document/report.h"
#include "tenancy/model.h"

namespace tenantry {

class Claims {
 public:
  explicit Claims(Report& report) : report_(&report) {}

  void add_prefix(const Namespace& space, const Place& place);
  void add_adopted(const Namespace& space, Kind kind, const NamePattern& pattern, const Place& place);
  void add_pinned(const Namespace& space, const std::string& topic, const Place& place);
  void add_ontology_topic(const Namespace& space, const Ontology& ontology, const std::string& topic,
                          const Place& place);
  void add_unowned(Kind kind, const std::string& name, const Place& place);

  void commit() { uncommitted_.clear(); }
  /// Withdraws the claims made since `commit`.
  void roll_back();

 private:
  struct Claim {
    std::string space;  // empty for nobody
    std::string text;
    Place place;
    std::string how;  // goes on from "is already"
  };

  /// The earlier claim on the key, if there is one.
  const Claim* add(TextMap<Claim>& claims, const std::string& key, Claim claim);
  void add_whole(Kind kind, const Claim& claim);
  void check_stem(Kind kind, const std::string& key) const;

  Report* report_;
  TextMap<Claim> prefixes_;  // with dots folded, as are the stems of topics
  std::array<TextMap<Claim>, all_kinds.size()> pins_;
  std::array<TextMap<Claim>, all_kinds.size()> stems_;
  std::vector<std::pair<TextMap<Claim>*, std::string>> uncommitted_;
};

}  // namespace tenantry
