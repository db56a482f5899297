#include "tenancy/topics/topic_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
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

/// Where a topic's setting comes from when the topic leaves it out.
struct Inheritance {
  std::string_view topic;
  std::string_view broker;  // empty if no broker setting stands behind it
  std::string_view usual;   // Kafka's own default
};

constexpr std::string_view auto_creation_setting = "auto.create.topics.enable";
constexpr std::string_view no_end = "9223372036854775807";
constexpr auto inheritances = std::to_array<Inheritance>({
    {"cleanup.policy", "log.cleanup.policy", "delete"},
    {"compression.gzip.level", "compression.gzip.level", "-1"},
    {"compression.lz4.level", "compression.lz4.level", "9"},
    {"compression.type", "compression.type", "producer"},
    {"compression.zstd.level", "compression.zstd.level", "3"},
    {"delete.retention.ms", "log.cleaner.delete.retention.ms", "86400000"},
    {"file.delete.delay.ms", "log.segment.delete.delay.ms", "60000"},
    {"flush.messages", "log.flush.interval.messages", no_end},
    {"flush.ms", "log.flush.interval.ms", no_end},
    {"index.interval.bytes", "log.index.interval.bytes", "4096"},
    {"local.retention.bytes", "log.local.retention.bytes", "-2"},
    {"local.retention.ms", "log.local.retention.ms", "-2"},
    {"max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms", no_end},
    {"max.message.bytes", "message.max.bytes", "1048588"},
    {"message.timestamp.after.max.ms", "log.message.timestamp.after.max.ms", "3600000"},
    {"message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms", no_end},
    {"message.timestamp.type", "log.message.timestamp.type", "CreateTime"},
    {"min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio", "0.5"},
    {"min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms", "0"},
    {"min.insync.replicas", "min.insync.replicas", "1"},
    {"preallocate", "log.preallocate", "false"},
    {"remote.log.copy.disable", "", "false"},
    {"remote.log.delete.on.disable", "", "false"},
    {"remote.storage.enable", "", "false"},
    {replication_factor_setting, "default.replication.factor", "1"},
    {"retention.bytes", "log.retention.bytes", "-1"},
    {"retention.ms", "log.retention.ms", "604800000"},
    {"segment.bytes", "log.segment.bytes", "1073741824"},
    {"segment.index.bytes", "log.index.size.max.bytes", "10485760"},
    {"segment.jitter.ms", "log.roll.jitter.ms", "0"},
    {"segment.ms", "log.roll.ms", "604800000"},
    {"unclean.leader.election.enable", "unclean.leader.election.enable", "false"},
});

/// What a broker falls back on while the setting above is null, in order.
struct Synonym {
  std::string_view topic;
  std::string_view broker;
  int64_t milliseconds;
};

constexpr auto synonyms = std::to_array<Synonym>({
    {"flush.ms", "log.flush.scheduler.interval.ms", 1},
    {"retention.ms", "log.retention.minutes", 60'000},
    {"retention.ms", "log.retention.hours", 3'600'000},
    {"segment.jitter.ms", "log.roll.jitter.hours", 3'600'000},
    {"segment.ms", "log.roll.hours", 3'600'000},
});

template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  text = trimmed(text);
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A negative retention is for ever, which is more than any maximum.
long double magnitude(std::string_view name, long double number) {
  const bool is_retention = name.starts_with("retention.") || name.starts_with("local.retention.");
  return number < 0 && is_retention ? std::numeric_limits<long double>::infinity() : number;
}

std::optional<std::string> inherited_value(const Inheritance& setting, const BrokerSettings& broker) {
  if (setting.broker.empty()) return std::string(setting.usual);
  if (const auto found = broker.find(setting.broker); found != broker.end()) return found->second;
  for (const Synonym& synonym : synonyms) {
    const auto found = synonym.topic == setting.topic ? broker.find(synonym.broker) : broker.end();
    if (found == broker.end()) continue;
    if (synonym.milliseconds == 1) return found->second;
    if (const std::optional<int32_t> count = number_in<int32_t>(found->second))
      return std::to_string(*count < 0 ? -1 : *count * synonym.milliseconds);
  }
  return std::nullopt;
}

std::optional<std::string> nearest_within(const SettingBound& bound, std::string_view name,
                                          std::string_view value) {
  if (is_within(bound, name, value)) return std::string(value);
  if (bound.allowed) return bound.allowed->empty() ? std::nullopt : std::optional(bound.allowed->front());
  const bool is_low = bound.min && magnitude(name, number_in<long double>(value).value_or(0)) < *bound.min;
  return std::to_string(is_low || !bound.max ? *bound.min : *bound.max);
}

std::optional<std::string> bounded_default(const SettingBound& bound, std::string_view name,
                                           const BrokerSettings& broker) {
  if (bound.default_value) return bound.default_value;
  const auto* setting = std::ranges::find(inheritances, name, &Inheritance::topic);
  // A broker refuses a topic with a setting that it does not know.
  if (setting == inheritances.end()) return std::nullopt;
  const std::optional<std::string> inherited = inherited_value(*setting, broker);
  if (inherited && is_within(bound, name, *inherited)) return std::nullopt;
  // Setting one replica would weaken a cluster whose hidden default is three, and three would fail on a small
  // one.
  if (!inherited && name == replication_factor_setting && is_within(bound, name, "1"))
    return is_within(bound, name, "3") ? std::nullopt : nearest_within(bound, name, "3");
  // A value that the broker does not show cannot be trusted to be within the bound, so one is set.
  return nearest_within(bound, name, inherited.value_or(std::string(setting->usual)));
}

}  // namespace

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
  const std::optional<long double> number = number_in<long double>(value);
  return number && (!bound.min || magnitude(name, *number) >= *bound.min) &&
         (!bound.max || magnitude(name, *number) <= magnitude(name, *bound.max));
}

bool creates_topics_on_use(const BrokerSettings& broker) {
  const auto found = broker.find(auto_creation_setting);
  return found == broker.end() || found->second != "false";
}

std::vector<std::string_view> broker_setting_names() {
  std::vector<std::string_view> names{auto_creation_setting, "num.partitions"};
  for (const Inheritance& setting : inheritances) {
    if (!setting.broker.empty()) names.push_back(setting.broker);
  }
  for (const Synonym& synonym : synonyms) names.push_back(synonym.broker);
  return names;
}

std::map<std::string, std::string, std::less<>> bounded_defaults(const Namespace& space,
                                                                 const BrokerSettings& broker) {
  std::map<std::string, std::string, std::less<>> values;
  for (const auto& [name, bound] : space.effective.topic_settings) {
    std::optional<std::string> value = bounded_default(bound, name, broker);
    if (!value || (name == replication_factor_setting && number_in<int16_t>(*value).value_or(0) < 1))
      continue;
    values.emplace(name, std::move(*value));
  }
  return values;
}

std::optional<Refusal> check_setting(const Namespace& space, std::string_view name, std::string_view value) {
  const auto found = space.effective.topic_settings.find(name);
  if (found == space.effective.topic_settings.end() || is_within(found->second, name, value))
    return std::nullopt;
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
