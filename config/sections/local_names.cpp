#include "config/sections/local_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/sections/codecs.h"
#include "tenancy/name_syntax.h"
#include "tenancy/ownership.h"

namespace tenantry {
namespace {

std::optional<AliasTarget> parse_alias_target(std::string_view text) {
  const size_t slash = text.rfind('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::optional<NamespacePattern> space = parse_namespace_pattern(text.substr(0, slash));
  if (!space || !space->name || !is_valid_topic(text.substr(slash + 1))) return std::nullopt;
  return AliasTarget{space->written(), std::string(text.substr(slash + 1))};
}

bool spells_topic_at_home(const Namespace& space, std::string_view name) {
  const auto keeps_it_local = [&](const NamePattern& pattern) { return pattern.matches(name); };
  return name.starts_with(space.default_prefix()) && !space.dots_are_local &&
         std::ranges::none_of(space.local_names, keeps_it_local);
}

}  // namespace

std::vector<NamePattern> read_local_names(const Setting& list) {
  std::vector<NamePattern> patterns;
  for (const Setting& item : list.items()) {
    for (const std::string& text : item.comma_separated()) {
      if (std::optional<NamePattern> pattern = parse_name_pattern(Kind::topic, text)) {
        patterns.push_back(std::move(*pattern));
      } else {
        item.fault(fmt::format(
            R"({} cannot be in "local_names"; give one whole name of A-Z a-z 0-9 . _ -, or a stem with one * at its end)",
            printable(text)));
      }
    }
  }
  return patterns;
}

void read_topic_aliases(const Setting& table, Namespace& space, Namespaces& /*spaces*/) {
  std::set<std::string_view> adopted;
  for (const NamePattern& pattern : space.adopted(Kind::topic)) {
    if (!pattern.is_stem) adopted.insert(pattern.text);
  }
  for (const Setting& entry : table.entries()) {
    const std::string& name = entry.key();
    if (entry.is<Node::Table>() && !entry.is_live()) {
      entry.fault_in_key(R"(put an alias with dots in quotes, as in "rates.v2" = "beta/prod/rates")");
      continue;
    }
    const std::optional<std::string> text = entry.text();
    if (!text) continue;
    std::optional<AliasTarget> target = parse_alias_target(*text);
    if (!is_valid_topic(name)) {
      entry.fault_in_key(fmt::format(R"({} cannot be in "topic_aliases"; use 1 to 249 of A-Z a-z 0-9 . _ -)",
                                     printable(name)));
    } else if (is_internal_topic(name)) {
      entry.fault_in_key(fmt::format(
          R"({} is one of Kafka's internal topics; use another name in "topic_aliases")", printable(name)));
    } else if (space.pins.contains(name) || adopted.contains(name)) {
      entry.fault_in_key(fmt::format(
          R"({} in "topic_aliases" would hide the topic that this namespace adopts or pins under that name; keep one of them)",
          printable(name)));
    } else if (spells_topic_at_home(space, name)) {
      entry.fault_in_key(fmt::format(
          R"({} in "topic_aliases" would hide the topic of this namespace that it spells in full; use another name)",
          printable(name)));
    } else if (!target) {
      entry.fault(fmt::format(
          R"({} in "topic_aliases" cannot stand for {}; write one topic as "tenant/namespace/topic")",
          printable(name), printable(*text)));
    } else if (target->space == space.id()) {
      entry.fault(fmt::format(
          R"({} in "topic_aliases" stands for a topic of this namespace; an alias is for a topic elsewhere)",
          printable(name)));
    } else {
      space.topic_aliases.emplace(name, std::move(*target));
    }
  }
}

Json write_topic_aliases(const Namespace& space) {
  return codec::each_value([](const AliasTarget& target) { return target.written(); })(space.topic_aliases);
}

void warn_of_idle_aliases(const Setting& table, Namespaces& spaces) {
  if (!table.is<Node::Table>()) return;
  for (const Setting& entry : table.entries()) {
    const auto target = entry.is<std::string>() ? parse_alias_target(*entry.text()) : std::nullopt;
    if (!target || spaces.find(target->space) != nullptr) continue;
    table.report().warn(
        entry.place(),
        fmt::format(
            "no file declares namespace {}, so the alias {} is refused unless that namespace is made live",
            printable(target->space), printable(entry.key())));
  }
}

}  // namespace tenantry
