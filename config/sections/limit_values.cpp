#include "config/sections/limit_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "config/sections/address.h"
#include "config/sections/codecs.h"
#include "config/sections/policy_keys.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {
namespace {

bool says_unlimited(const Setting& value) {
  return value.is<std::string>() && lower_case(*value.text()) == unlimited_word;
}

/// False if a text among the node's values is no size.
bool turn_sizes_into_numbers(Node& node, Report& report) {
  bool is_sound = true;
  for (Node& child : node.children) {
    const Setting value(&child, report);
    if (!value.is<std::string>()) {
      is_sound = turn_sizes_into_numbers(child, report) && is_sound;
    } else if (const std::optional<int64_t> bytes = value.size(INT64_MIN)) {
      child.value = *bytes;
    } else {
      is_sound = false;
    }
  }
  return is_sound;
}

/// `is_sound` says that each of its keys was read without a fault.
void check_bound(const Setting& table, const SettingBound& bound, bool is_sound) {
  const Setting fallback = table["default"];
  const bool is_range = table["min"] || table["max"];
  if (is_range == bound.allowed.has_value()) {
    table.fault(fmt::format(R"(bound {} either by "min" and "max" or by "allowed")", printable(table.key())));
  } else if (bound.min && bound.max && *bound.min > *bound.max) {
    table["min"].fault(
        fmt::format(R"("min" is {}, above "max", which is {}; swap them)", *bound.min, *bound.max));
  } else if (fallback && is_sound) {
    if (!is_within(bound, table.key(), *bound.default_value)) {
      fallback.fault(
          fmt::format(R"("default" is {}, which is outside the bound on {}; give a value within it)",
                      printable(*bound.default_value), printable(table.key())));
    } else if (table.key() == replication_factor_setting &&
               !parse_number(*bound.default_value, 1, INT16_MAX)) {
      fallback.fault(R"("default" must be a whole number of replicas, from 1 to 32767)");
    }
  }
}

SettingBound read_bound(const Setting& entry, Namespaces& spaces) {
  SettingBound bound;
  if (says_unlimited(entry)) return bound;
  Report& report = entry.report();
  Node node = entry.node();
  if (is_size_setting(entry.key()) && !turn_sizes_into_numbers(node, report)) return bound;
  const Setting table(&node, report);
  const size_t faults_before = report.fault_count();
  if (bound_keys().read(table, "topic setting " + printable(table.key()), bound, spaces))
    check_bound(table, bound, report.fault_count() == faults_before);
  return bound;
}

}  // namespace

void read_quota(const Setting& table, Scope scope, Quota& quota, bool lacks_usage) {
  // A key of a wider scope gets a message of its own below.
  std::vector<std::string_view> names;
  for (const QuotaKey& key : quota_keys) {
    if (key.narrowest <= scope || table[key.name]) names.push_back(key.name);
  }
  if (!table.is_table_of("a quota", names)) return;
  for (const QuotaKey& key : quota_keys) {
    const Setting value = table[key.name];
    if (!value) continue;
    if (key.narrowest > scope) {
      value.fault_in_key(fmt::format(R"("{}" is no quota of a {}; set it on a {})", key.name, name_of(scope),
                                     name_of(key.narrowest)));
    } else if (says_unlimited(value)) {
      quota.*key.member = unlimited;
    } else if (key.has(QuotaKey::needs_usage) && lacks_usage) {
      value.fault_in_key(fmt::format(R"("{}" needs [usage], which measures it; add that table)", key.name));
    } else {
      quota.*key.member = key.has(QuotaKey::size) ? value.size(key.least) : value.integer(key.least);
    }
  }
}

Json write_quota(const Quota& quota) {
  Json given = Json::object();
  for (const QuotaKey& key : quota_keys) {
    if (const std::optional<int64_t>& value = quota.*key.member)
      given[std::string(key.name)] = *value == unlimited ? Json(unlimited_word) : Json(*value);
  }
  return given;
}

void read_bounds(const Setting& table, SettingBounds& bounds, Namespaces& spaces) {
  for (const Setting& entry : table.entries()) {
    // TOML reads the unquoted key retention.ms as a table within a table.
    if (entry.is<Node::Table>() &&
        std::ranges::any_of(entry.entries(), [](const Setting& inner) { return inner.is<Node::Table>(); })) {
      entry.fault_in_key(R"(put a setting's name in quotes, as in "retention.ms" = { max = 604800000 })");
    } else {
      bounds[entry.key()] = read_bound(entry, spaces);
    }
  }
}

Json write_bounds(const SettingBounds& bounds) {
  return codec::each_value([](const SettingBound& bound) {
    return bound.is_unlimited() ? Json(unlimited_word) : codec::keys_given(bound_keys(), bound);
  })(bounds);
}

std::string read_setting_value(const Setting& field) {
  return field.is<int64_t>() ? std::to_string(*field.integer(INT64_MIN))
         : field.is<bool>()  ? fmt::format("{}", *field.boolean())
                             : field.text().value_or("");
}

std::vector<std::string> read_setting_values(const Setting& list) {
  std::vector<std::string> values;
  for (const Setting& item : list.items()) values.push_back(read_setting_value(item));
  return values;
}

Json write_setting_value(const std::optional<std::string>& value) {
  if (!value) return {};
  const std::optional<int64_t> number = parse_number(*value, INT64_MIN, INT64_MAX);
  return number && std::to_string(*number) == *value ? Json(*number) : Json(*value);
}

}  // namespace tenantry
