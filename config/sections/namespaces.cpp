#include "config/sections/namespaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/sections/ontologies.h"
#include "config/sections/policy_keys.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
std::optional<NamespacePattern> parse_namespace_pattern(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos || !is_valid_part(text.substr(0, slash))) return std::nullopt;
  NamespacePattern pattern{std::string(text.substr(0, slash))};
  const std::string_view name = text.substr(slash + 1);
  if (name == "*") return pattern;
  if (!is_valid_part(name)) return std::nullopt;
  pattern.name = name;
  return pattern;
}

std::optional<NamePattern> parse_name_pattern(Kind kind, std::string_view text) {
  const bool is_stem = text.ends_with('*');
  if (is_stem) text.remove_suffix(1);
  bool is_valid = text.find('*') == std::string_view::npos && (is_stem || !text.empty());
  if (kind == Kind::topic) {
    is_valid = is_stem ? text.size() <= max_topic_length && std::ranges::all_of(text, is_topic_letter)
                       : is_valid_topic(text);
  }
  return is_valid ? std::optional(NamePattern{std::string(text), is_stem}) : std::nullopt;
}

Rights read_rights(const Setting& list) {
  constexpr std::array names{name_of(Action::produce), name_of(Action::consume), name_of(Action::manage)};
  Rights rights;
  for (const Setting& item : list.items()) {
    for (const std::string& word : item.comma_separated()) {
      const std::optional<std::string_view> name = item.choice(names, word);
      for (const Action action : all_actions) {
        if (name == name_of(action)) rights |= Rights{action};
      }
    }
  }
  return rights;
}

Namespace blank_namespace(const std::string& tenant, const std::string& name, const SharedSpec& defaults) {
  Namespace space{.tenant = tenant, .name = name, .clusters = defaults.default_clusters};
  space.prefix = space.default_prefix();
  return space;
}

void Namespaces::add_patterns(const Namespace& space, size_t position) {
  for (std::string pattern : {space.id(), space.tenant + "/*"}) {
    const auto [entry, is_new] = patterns_.emplace(std::move(pattern), position);
    if (is_new) guesses_.emplace_back(entry->first);
  }
}

Namespace& Namespaces::add(Namespace space) {
  add_patterns(space, spaces_.size());
  return spaces_.emplace_back(std::move(space));
}

void Namespaces::declare(const Setting& table) {
  const std::optional<NamespacePattern> id = parse_namespace_pattern(table.key());
  if (!id || !id->name) {
    table.fault_in_key(fmt::format("{} is not a namespace; write {}, each part {}", printable(table.key()),
                                   table.is_live() ? R"("tenant/name")" : R"([namespace."tenant/name"])",
                                   part_rule));
    return;
  }
  Namespace& space = add(blank_namespace(id->tenant, *id->name, *defaults_));
  space.declared_in = table.file_name();
  if (!table["prefix"]) claims_.add_prefix(space, table.key_place());
  namespace_keys().read(table, "namespace " + printable(table.key()), space, *this);
  expect_clusters(space, table.key_place());
}

void Namespaces::add_ontology(const Setting& table, Namespace& space) {
  const size_t faults_before = report_->fault_count();
  std::optional<Ontology> ontology = read_ontology(table, space, *this);
  if (!ontology) return;
  for (const std::string& topic : ontology->topics()) {
    const auto pin = space.pins.find(topic);
    const bool is_taken =
        pin != space.pins.end() && std::ranges::any_of(space.ontologies, [&](const Ontology& other) {
          return std::ranges::count(other.topics(), topic) > 0;
        });
    if (is_taken) {
      table.fault_in_key(fmt::format("{} is already a topic of another ontology here; rename one of them",
                                     printable(topic)));
    } else if (space.topic_aliases.contains(topic)) {
      table.fault_in_key(fmt::format("{} is already in topic_aliases; keep one of them", printable(topic)));
    } else if (pin == space.pins.end()) {
      claims_.add_ontology_topic(space, *ontology, topic, table.key_place());
    } else if (pin->second != topic) {
      table.fault_in_key(fmt::format("{} is already the local name of {}; keep one of them", printable(topic),
                                     printable(pin->second)));
    }
    if (report_->fault_count() != faults_before) return;
  }
  if (report_->fault_count() != faults_before) return;
  for (const std::string& topic : ontology->topics()) space.pins.emplace(topic, topic);
  space.ontologies.push_back(std::move(*ontology));
}

void Namespaces::expect_clusters(const Namespace& space, const Place& place) {
  if (!space.clusters.empty() || clusters_->empty()) return;
  // One line in [defaults] mends every namespace of the files, so they are told once.
  if (!place.is_live() && std::exchange(has_asked_for_clusters_, true)) return;
  report_->fault_of_absence(
      place,
      fmt::format(
          R"(there are several clusters; say where the topics of "{}" live with "clusters", in [defaults] or in the namespace)",
          space.id()));
}

void Namespaces::keep(std::vector<Namespace> spaces) {
  spaces_ = std::move(spaces);
  for (size_t position = 0; position < spaces_.size(); ++position) {
    const Namespace& space = spaces_[position];
    add_patterns(space, position);
    claims_.add_prefix(space, {});
    for (const Kind kind : all_kinds) {
      for (const NamePattern& pattern : space.adopted(kind)) claims_.add_adopted(space, kind, pattern, {});
    }
    for (const auto& [local_name, topic] : space.pins) claims_.add_pinned(space, topic, {});
  }
}

void Namespaces::add_home(const std::string& tenant, const std::string& name, const Place& place) {
  if (patterns_.contains(tenant + '/' + name) ||
      (assumed_ != nullptr && assumed_->has_namespace({tenant, name})))
    return;
  const Namespace& space = add(blank_namespace(tenant, name, *defaults_));
  claims_.add_prefix(space, place);
  expect_clusters(space, place);
}

Namespace* Namespaces::find(std::string_view id) {
  const auto found = patterns_.find(id);
  return found == patterns_.end() || id.ends_with('*') ? nullptr : &spaces_[found->second];
}

void Namespaces::expect(const NamespacePattern& pattern, const Place& place) {
  const std::string text = pattern.written();
  if (patterns_.contains(text) || (assumed_ != nullptr && assumed_->has_namespace(pattern))) return;
  const std::string unknown = "unknown namespace " + printable(text);
  // A guess could name another tenant's namespace, and would change as others come and go.
  if (place.is_live())
    return report_->fault(place, unknown + "; it must exist while this names it", {pattern.tenant});
  const std::string advice =
      fmt::format(R"(declare it with [namespace."{}/{}"])", pattern.tenant, pattern.name.value_or("NAME"));
  report_->fault_of_absence(place, unknown + report_->suggest(text, guesses_, advice));
}

void Namespaces::commit() {
  claims_.commit();
  committed_ = spaces_.size();
}

void Namespaces::roll_back() {
  claims_.roll_back();
  for (; !guesses_.empty(); guesses_.pop_back()) {
    const auto newest = patterns_.find(guesses_.back());
    if (newest->second < committed_) break;
    patterns_.erase(newest);
  }
  spaces_.resize(committed_);
}

}  // namespace tenantry
