#include "config/sections/namespaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "config/sections/address.h"
#include "config/sections/local_names.h"
#include "config/sections/ontologies.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {
namespace {

Quota read_quota(const Setting& table) {
  table.is_table_of("a quota", {"produce_bytes_per_second", "fetch_bytes_per_second", "connections", "topics",
                                "partitions"});
  return {table["produce_bytes_per_second"].integer(1), table["fetch_bytes_per_second"].integer(1),
          table["connections"].integer(0), table["topics"].integer(0), table["partitions"].integer(0)};
}

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();

/// Kafka takes every setting as text.
std::string read_setting_value(const Setting& field) {
  return field.is<int64_t>() ? std::to_string(*field.integer(lowest))
         : field.is<bool>()  ? fmt::format("{}", *field.boolean())
                             : field.text().value_or("");
}

SettingBound read_setting_bound(const Setting& table) {
  const size_t faults_before = table.report().fault_count();
  SettingBound bound{table["min"].integer(lowest), table["max"].integer(lowest)};
  if (table["allowed"]) bound.allowed.emplace();
  for (const Setting& item : table["allowed"].items()) bound.allowed->push_back(read_setting_value(item));
  const Setting fallback = table["default"];
  if (fallback) bound.default_value = read_setting_value(fallback);
  const bool is_range = table["min"] || table["max"];
  if (is_range == bound.allowed.has_value()) {
    table.fault(fmt::format(R"(bound {} either by "min" and "max" or by "allowed")", printable(table.key())));
  } else if (bound.min && bound.max && *bound.min > *bound.max) {
    table["min"].fault(
        fmt::format(R"("min" is {}, above "max", which is {}; swap them)", *bound.min, *bound.max));
  } else if (fallback && table.report().fault_count() == faults_before) {
    if (!is_within(bound, table.key(), *bound.default_value)) {
      fallback.fault(
          fmt::format(R"("default" is {}, which is outside the bound on {}; give a value within it)",
                      printable(*bound.default_value), printable(table.key())));
    } else if (table.key() == replication_factor_setting &&
               !parse_number(*bound.default_value, 1, INT16_MAX)) {
      fallback.fault(R"("default" must be a whole number of replicas, from 1 to 32767)");
    }
  }
  return bound;
}

void read_topic_settings(const Setting& table, Namespace& space) {
  for (const Setting& entry : table.entries()) {
    // TOML reads the unquoted key retention.ms as a table within a table.
    if (entry.is<Node::Table>() &&
        std::ranges::any_of(entry.entries(), [](const Setting& inner) { return inner.is<Node::Table>(); })) {
      entry.fault_in_key(R"(put a setting's name in quotes, as in "retention.ms" = { max = 604800000 })");
    } else if (entry.is_table_of("topic setting " + printable(entry.key()),
                                 {"min", "max", "allowed", "default"})) {
      space.topic_settings[entry.key()] = read_setting_bound(entry);
    }
  }
}

/// Whether the namespace has a usable prefix, be it the default.
bool read_prefix(const Setting& field, Namespace& space) {
  const std::optional<std::string> prefix = field.text();
  if (!prefix) return !field;
  if (!std::ranges::all_of(*prefix, is_topic_letter)) {
    field.fault(
        fmt::format("prefix {} is not in Kafka's alphabet; use only A-Z a-z 0-9 . _ -", printable(*prefix)));
    return false;
  }
  if (prefix->size() >= max_topic_length) {
    field.fault(
        fmt::format("this prefix leaves no room in Kafka's {} characters; shorten it", max_topic_length));
    return false;
  }
  space.prefix = *prefix;
  return true;
}

std::string read_app_id(const Setting& field) {
  const std::optional<std::string> app_id = field.text();
  if (app_id && !is_valid_part(*app_id)) {
    field.fault(fmt::format("app_id {} is not valid; use {}", printable(*app_id), part_rule));
  }
  return app_id.value_or("");
}

}  // namespace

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

Namespace& Namespaces::add(Namespace space) {
  for (std::string pattern : {space.id(), space.tenant + "/*"}) {
    const auto [entry, is_new] = patterns_.emplace(std::move(pattern), spaces_.size());
    if (is_new) guesses_.emplace_back(entry->first);
  }
  return spaces_.emplace_back(std::move(space));
}

Namespace& Namespaces::add(const std::string& tenant, const std::string& name) {
  Namespace space{.tenant = tenant, .name = name, .clusters = defaults_->default_clusters};
  space.prefix = space.default_prefix();
  return add(std::move(space));
}

void Namespaces::declare(const Setting& table) {
  const std::optional<NamespacePattern> id = parse_namespace_pattern(table.key());
  if (!id || !id->name) {
    table.fault_in_key(fmt::format("{} is not a namespace; write {}, each part {}", printable(table.key()),
                                   table.is_live() ? R"("tenant/name")" : R"([namespace."tenant/name"])",
                                   part_rule));
    return;
  }
  Namespace& space = add(id->tenant, *id->name);
  space.declared_in = table.file_name();
  const std::string where = "namespace " + printable(table.key());
  if (table.is_live()) {
    table.is_table_of(where, {"prefix", "app_id", "dotted_names", "everyone", "active", "adopt", "quota",
                              "topic_settings", "clusters", "local_names", "topic_aliases"});
  } else {
    table.is_table_of(
        where, {"prefix", "app_id", "dotted_names", "everyone", "active", "adopt", "quota", "topic_settings",
                "clusters", "local_names", "topic_aliases", "ontology", "pins"});
  }
  const Setting prefix = table["prefix"];
  if (read_prefix(prefix, space)) claims_.add_prefix(space, prefix ? prefix.place() : table.key_place());
  space.app_id = read_app_id(table["app_id"]);
  constexpr std::array<std::string_view, 2> readings{"qualified", "local"};
  space.dots_are_local = table["dotted_names"].choice(readings) == "local";
  space.everyone = read_rights(table["everyone"]);
  space.active = table["active"].boolean().value_or(true);
  read_adopted(table["adopt"], space);
  space.quota = read_quota(table["quota"]);
  read_topic_settings(table["topic_settings"], space);
  if (table["clusters"]) space.clusters = read_cluster_names(table["clusters"], *clusters_);
  expect_clusters(space, table.key_place());
  space.local_names = read_local_names(table["local_names"]);
  if (!table.is_live()) read_pins(table["pins"], space);
  read_topic_aliases(table["topic_aliases"], space);
  if (table.is_live()) return;
  for (const Setting& entry : table["ontology"].entries()) add_ontology(entry, space);
}

void Namespaces::read_adopted(const Setting& table, Namespace& space) {
  if (!table.is_table_of("adopt", {kind_keys[0], kind_keys[1], kind_keys[2]})) return;
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    for (const Setting& item : table[kind_keys.at(index)].items()) {
      const std::optional<std::string> text = item.text();
      if (!text) continue;
      if (std::optional<NamePattern> pattern = parse_name_pattern(kind, *text)) {
        claims_.add_adopted(space, kind, *pattern, item.place());
        space.adopt.at(index).push_back(std::move(*pattern));
      } else {
        item.fault(fmt::format("cannot adopt {}; give one whole name{}, or a stem with one * at its end",
                               printable(*text), kind == Kind::topic ? " of A-Z a-z 0-9 . _ -" : ""));
      }
    }
  }
}

void Namespaces::read_pins(const Setting& table, Namespace& space) {
  for (const Setting& entry : table.entries()) {
    if (entry.is<Node::Table>()) {
      entry.fault_in_key(R"(put a local name with dots in quotes, as in "orders.v2" = "old.orders.v2")");
      continue;
    }
    const std::optional<std::string> topic = entry.text();
    if (!topic) continue;
    if (!std::ranges::all_of(entry.key(), is_topic_letter) || !is_valid_topic(*topic)) {
      entry.fault(fmt::format("cannot pin {} as {}; give two topic names of A-Z a-z 0-9 . _ -",
                              printable(*topic), printable(entry.key())));
      continue;
    }
    claims_.add_pinned(space, *topic, entry.place());
    space.pins.emplace(entry.key(), *topic);
  }
}

void Namespaces::add_ontology(const Setting& table, Namespace& space) {
  const size_t faults_before = report_->fault_count();
  std::optional<Ontology> ontology = read_ontology(table, space, *defaults_);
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

void Namespaces::keep(const Namespace& space) {
  claims_.add_prefix(add(space), {});
  for (const Kind kind : all_kinds) {
    for (const NamePattern& pattern : space.adopted(kind)) claims_.add_adopted(space, kind, pattern, {});
  }
  for (const auto& [local_name, topic] : space.pins) claims_.add_pinned(space, topic, {});
}

void Namespaces::add_home(const std::string& tenant, const std::string& name, const Place& place) {
  if (patterns_.contains(tenant + '/' + name)) return;
  const Namespace& space = add(tenant, name);
  claims_.add_prefix(space, place);
  expect_clusters(space, place);
}

Namespace* Namespaces::find(std::string_view id) {
  const auto found = patterns_.find(id);
  return found == patterns_.end() || id.ends_with('*') ? nullptr : &spaces_[found->second];
}

void Namespaces::expect(const NamespacePattern& pattern, const Place& place) {
  const std::string text = pattern.written();
  if (patterns_.contains(text)) return;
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
