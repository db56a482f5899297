// The namespaces of a policy: those that it declares, and the homes of its clients.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "config/document/setting.h"
#include "config/sections/claims.h"
#include "tenancy/policy.h"

namespace tenantry {

inline constexpr std::string_view part_rule = "1 to 64 of A-Z a-z 0-9 _ -";
/// The keys of `adopt` and `[unowned]`, indexed by Kind.
inline constexpr std::array<std::string_view, all_kinds.size()> kind_keys{"topics", "groups",
                                                                          "transactional_ids", "subjects"};

/// `tenant/name` or `tenant/*`.
std::optional<NamespacePattern> parse_namespace_pattern(std::string_view text);
/// A whole name or `stem*`, if it could match a name of this kind.
std::optional<NamePattern> parse_name_pattern(Kind kind, std::string_view text);
Rights read_rights(const Setting& list);
/// The namespace as it is with no key given.
Namespace blank_namespace(const std::string& tenant, const std::string& name, const SharedSpec& defaults);

class Namespaces {
 public:
  /// `defaults` is read for what `[defaults]` gives. It and `clusters` must outlive this.
  Namespaces(const SharedSpec& defaults, const std::vector<ClusterConfig>& clusters, Report& report)
      : defaults_(&defaults), clusters_(&clusters), report_(&report), claims_(report) {}

  const SharedSpec& defaults() const { return *defaults_; }
  const std::vector<ClusterConfig>& clusters() const { return *clusters_; }
  Claims& claims() { return claims_; }
  /// From then on, a quota that needs `[usage]` is a fault.
  void note_no_usage() { lacks_usage_ = true; }
  bool lacks_usage() const { return lacks_usage_; }

  void declare(const Setting& table);
  /// Starts with those that have passed the checks before.
  void keep(std::vector<Namespace> spaces);
  void reserve(size_t count) { spaces_.reserve(count); }
  /// Homes and patterns may also name the namespaces of `policy`, which must outlive this.
  void assume(const Policy& policy) { assumed_ = &policy; }
  /// Adds a namespace with all its defaults, unless it exists.
  void add_home(const std::string& tenant, const std::string& name, const Place& place);
  /// Leaves the namespace as it is if the ontology is faulty.
  void add_ontology(const Setting& table, Namespace& space);
  void add_unowned(Kind kind, const std::string& name, const Place& place) {
    claims_.add_unowned(kind, name, place);
  }

  /// Good until the next namespace is added.
  Namespace* find(std::string_view id);
  /// Reports a pattern that covers no namespace. For use once all of them have been added.
  void expect(const NamespacePattern& pattern, const Place& place);

  void commit();
  bool is_uncommitted(const std::string& id) const { return patterns_.at(id) >= committed_; }
  /// Removes the namespaces and claims added since `commit`.
  void roll_back();

  std::vector<Namespace> finish() && { return std::move(spaces_); }

 private:
  Namespace& add(Namespace space);
  void add_patterns(const Namespace& space, size_t position);
  void expect_clusters(const Namespace& space, const Place& place);

  const SharedSpec* defaults_;
  const std::vector<ClusterConfig>* clusters_;
  Report* report_;
  const Policy* assumed_ = nullptr;
  Claims claims_;
  std::vector<Namespace> spaces_;
  size_t committed_ = 0;
  TextMap<size_t> patterns_;  // every pattern that covers something, and the first that it covers
  std::vector<std::string_view> guesses_;  // its keys, oldest first
  bool has_asked_for_clusters_ = false;
  bool lacks_usage_ = false;
};

}  // namespace tenantry
