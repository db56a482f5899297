#include "tenancy/topic_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

namespace tenantry {
namespace {

/// Kafka trims every character up to the space from a setting.
std::string_view trimmed(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

bool is_within(const SettingBound& bound, std::string_view name, std::string_view value) {
  if (bound.allowed) {
    for (size_t start = 0; start <= value.size();) {
      const size_t end = std::min(value.find(',', start), value.size());
      if (std::ranges::find(*bound.allowed, trimmed(value.substr(start, end - start))) ==
          bound.allowed->end())
        return false;
      start = end + 1;
    }
  }
  if (!bound.min && !bound.max) return true;
  value = trimmed(value);
  long double number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc{} || end != value.data() + value.size()) return false;
  // A negative retention is for ever, which is more than any maximum.
  if (number < 0 && name.starts_with("retention.")) number = std::numeric_limits<long double>::infinity();
  return (!bound.min || number >= *bound.min) && (!bound.max || number <= *bound.max);
}

}  // namespace

std::optional<Refusal> check_setting(const Namespace& space, std::string_view name, std::string_view value) {
  const auto found = space.topic_settings.find(name);
  if (found == space.topic_settings.end() || is_within(found->second, name, value)) return std::nullopt;
  const SettingBound& bound = found->second;
  std::vector<std::string> terms;
  if (bound.min) terms.push_back(fmt::format("at least {}", *bound.min));
  if (bound.max) terms.push_back(fmt::format("at most {}", *bound.max));
  if (bound.allowed) terms.push_back(fmt::format("one of [{}]", fmt::join(*bound.allowed, ", ")));
  const std::string why =
      fmt::format("{} must be {} here, not {}.", name, fmt::join(terms, " and "), printable(value));
  return Refusal{ErrorCode::policy_violation, why, why};
}

}  // namespace tenantry
