// The namespaces of a policy: those that it declares, and the homes of its clients.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/claims.h"
#include "config/field.h"
#include "tenancy/model.h"
#include "tenancy/text.h"

namespace tenantry {

inline constexpr std::string_view part_rule = "1 to 64 of A-Z a-z 0-9 _ -";

/// `tenant/name` or `tenant/*`.
std::optional<NamespacePattern> parse_namespace_pattern(std::string_view text);
/// A whole name or `stem*`, if it could match a name of this kind.
std::optional<NamePattern> parse_name_pattern(Kind kind, std::string_view text);
Rights read_rights(const Field& list);

class Namespaces {
 public:
  explicit Namespaces(Report& report) : report_(&report), claims_(report) {}

  void declare(const Field& table);
  /// Adds a namespace with all its defaults, unless it exists.
  void add_home(const std::string& tenant, const std::string& name, const Place& place);
  /// Reports a pattern that covers no namespace. For use once all of them have been added.
  void expect(const NamespacePattern& pattern, const Place& place);

  std::vector<Namespace> finish() &&;

 private:
  Namespace& add(const std::string& tenant, const std::string& name);
  void read_adopted(const Field& table, Namespace& space);

  Report* report_;
  Claims claims_;
  std::vector<Namespace> spaces_;
  TextMap<bool> patterns_;                 // the text of every pattern that covers something
  std::vector<std::string_view> guesses_;  // its keys
};

}  // namespace tenantry
