#include "config/namespaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

namespace tenantry {
namespace {

Quota read_quota(const Field& table) {
  table.is_table_of("a quota", {"produce_bytes_per_second", "fetch_bytes_per_second", "connections", "topics",
                                "partitions"});
  return {table["produce_bytes_per_second"].integer(1), table["fetch_bytes_per_second"].integer(1),
          table["connections"].integer(0), table["topics"].integer(0), table["partitions"].integer(0)};
}

SettingBound read_setting_bound(const Field& table) {
  constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
  SettingBound bound{table["min"].integer(lowest), table["max"].integer(lowest)};
  if (table["allowed"]) bound.allowed.emplace();
  for (const Field& item : table["allowed"].items()) {
    bound.allowed->push_back(item.is<int64_t>() ? std::to_string(*item.integer(lowest))
                             : item.is<bool>()  ? fmt::format("{}", *item.boolean())
                                                : item.text().value_or(""));
  }
  const bool is_range = table["min"] || table["max"];
  if (is_range == bound.allowed.has_value()) {
    table.fault(fmt::format(R"(bound {} either by "min" and "max" or by "allowed")", printable(table.key())));
  } else if (bound.min && bound.max && *bound.min > *bound.max) {
    table["min"].fault(
        fmt::format(R"("min" is {}, above "max", which is {}; swap them)", *bound.min, *bound.max));
  }
  return bound;
}

void read_topic_settings(const Field& table, Namespace& space) {
  for (const Field& entry : table.entries()) {
    // TOML reads the unquoted key retention.ms as a table within a table.
    if (entry.is<Node::Table>() &&
        std::ranges::any_of(entry.entries(), [](const Field& inner) { return inner.is<Node::Table>(); })) {
      entry.fault_in_key(R"(put a setting's name in quotes, as in "retention.ms" = { max = 604800000 })");
    } else if (entry.is_table_of("topic setting " + printable(entry.key()), {"min", "max", "allowed"})) {
      space.topic_settings[entry.key()] = read_setting_bound(entry);
    }
  }
}

/// Whether the namespace has a usable prefix, be it the default.
bool read_prefix(const Field& field, Namespace& space) {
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

std::string read_app_id(const Field& field) {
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

Rights read_rights(const Field& list) {
  constexpr std::array names{name_of(Action::produce), name_of(Action::consume), name_of(Action::manage)};
  Rights rights;
  for (const Field& item : list.items()) {
    for (const std::string& word : item.comma_separated()) {
      const std::optional<std::string_view> name = item.choice(names, word);
      for (const Action action : all_actions) {
        if (name == name_of(action)) rights |= Rights{action};
      }
    }
  }
  return rights;
}

Namespace& Namespaces::add(const std::string& tenant, const std::string& name) {
  for (std::string pattern : {fmt::format("{}/{}", tenant, name), fmt::format("{}/*", tenant)}) {
    const auto [entry, is_new] = patterns_.emplace(std::move(pattern), true);
    if (is_new) guesses_.emplace_back(entry->first);
  }
  return spaces_.emplace_back(Namespace{.tenant = tenant, .name = name, .prefix = tenant + '.' + name + '.'});
}

void Namespaces::declare(const Field& table) {
  const std::optional<NamespacePattern> id = parse_namespace_pattern(table.key());
  if (!id || !id->name) {
    table.fault_in_key(fmt::format(R"({} is not a namespace; write [namespace."tenant/name"], each part {})",
                                   printable(table.key()), part_rule));
    return;
  }
  Namespace& space = add(id->tenant, *id->name);
  table.is_table_of("namespace " + printable(table.key()), {"prefix", "app_id", "dotted_names", "everyone",
                                                            "active", "adopt", "quota", "topic_settings"});
  const Field prefix = table["prefix"];
  if (read_prefix(prefix, space)) claims_.add_prefix(space, prefix ? prefix.place() : table.key_place());
  space.app_id = read_app_id(table["app_id"]);
  constexpr std::array<std::string_view, 2> readings{"qualified", "local"};
  space.dots_are_local = table["dotted_names"].choice(readings) == "local";
  space.everyone = read_rights(table["everyone"]);
  space.active = table["active"].boolean().value_or(true);
  read_adopted(table["adopt"], space);
  space.quota = read_quota(table["quota"]);
  read_topic_settings(table["topic_settings"], space);
}

void Namespaces::read_adopted(const Field& table, Namespace& space) {
  const Words keys{"topics", "groups", "transactional_ids"};  // in the order of Kind
  if (!table.is_table_of("adopt", keys)) return;
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    for (const Field& item : table[std::data(keys)[index]].items()) {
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

void Namespaces::add_home(const std::string& tenant, const std::string& name, const Place& place) {
  if (!patterns_.contains(tenant + '/' + name)) claims_.add_prefix(add(tenant, name), place);
}

void Namespaces::expect(const NamespacePattern& pattern, const Place& place) {
  const std::string text = pattern.tenant + '/' + pattern.name.value_or("*");
  if (patterns_.contains(text)) return;
  const std::string advice =
      fmt::format(R"(declare it with [namespace."{}/{}"])", pattern.tenant, pattern.name.value_or("NAME"));
  report_->fault_of_absence(
      place, "unknown namespace " + printable(text) + report_->suggest(text, guesses_, advice));
}

std::vector<Namespace> Namespaces::finish() && {
  claims_.check_stems_against_prefixes();
  return std::move(spaces_);
}

}  // namespace tenantry
