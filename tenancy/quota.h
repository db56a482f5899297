// The quotas that there are, and what operators impose beside them. Plain data.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

/// As declared, an absent value is inherited. In an effective quota it is no limit.
struct Quota {
  std::optional<int64_t> produce_bytes_per_second;
  std::optional<int64_t> fetch_bytes_per_second;
  std::optional<int64_t> connections;
  std::optional<int64_t> topics;
  std::optional<int64_t> partitions;
  std::optional<int64_t> requests_per_second;
  std::optional<int64_t> partition_changes_per_minute;
  std::optional<int64_t> producer_ids_per_minute;
  std::optional<int64_t> groups;
  std::optional<int64_t> stored_bytes;
  std::optional<int64_t> namespaces;
  std::optional<int64_t> clients;

  bool operator==(const Quota&) const = default;
};

/// A declared value that lifts an inherited one. No effective quota holds it.
inline constexpr int64_t unlimited = -1;
inline constexpr std::string_view unlimited_word = "unlimited";

/// What a quota is counted over, from the narrowest.
enum class Scope : uint8_t { client, space, tenant };

constexpr std::string_view name_of(Scope scope) {
  return scope == Scope::client ? "client" : scope == Scope::space ? "namespace" : "tenant";
}

struct QuotaKey {
  enum Flag : uint8_t {
    size = 1,
    needs_usage = 2,
    on_topics = 4,  // charged to the topic's namespace, and not to the client's home
  };

  std::string_view name;
  std::optional<int64_t> Quota::*member;
  Scope narrowest;  // it may be set here, and on every wider scope
  int64_t least;
  unsigned flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

// clang-format off
inline constexpr auto quota_keys = std::to_array<QuotaKey>({
  {"produce_bytes_per_second",     &Quota::produce_bytes_per_second,     Scope::client, 1, QuotaKey::size},
  {"fetch_bytes_per_second",       &Quota::fetch_bytes_per_second,       Scope::client, 1, QuotaKey::size},
  {"requests_per_second",          &Quota::requests_per_second,          Scope::client, 1},
  {"partition_changes_per_minute", &Quota::partition_changes_per_minute, Scope::client, 1},
  {"producer_ids_per_minute",      &Quota::producer_ids_per_minute,      Scope::client, 1},
  {"connections",                  &Quota::connections,                  Scope::client, 0},
  {"topics",                       &Quota::topics,                       Scope::space,  0, QuotaKey::on_topics},
  {"partitions",                   &Quota::partitions,                   Scope::space,  0, QuotaKey::on_topics},
  {"groups",                       &Quota::groups,                       Scope::space,  0, QuotaKey::needs_usage},
  {"stored_bytes",                 &Quota::stored_bytes,                 Scope::space,  0, QuotaKey::on_topics | QuotaKey::size | QuotaKey::needs_usage},
  {"namespaces",                   &Quota::namespaces,                   Scope::tenant, 0},
  {"clients",                      &Quota::clients,                      Scope::tenant, 0},
});
// clang-format on

/// Null for a name that is none of them.
inline const QuotaKey* find_quota_key(std::string_view name) {
  const auto* found = std::ranges::find(quota_keys, name, &QuotaKey::name);
  return found == quota_keys.end() ? nullptr : found;
}

/// A suspension, or a throttle on one quota. It lies over whatever the files and live objects declare.
struct Restriction {
  std::string tenant;
  std::string target;      // `tenant/*`, a namespace's id, or a full login
  bool by_tenant = false;  // imposed by one of the tenant's own operators
  std::string key;         // the throttled quota's name; empty for a suspension
  int64_t value = 0;
  std::string reason;
  int64_t since = 0;  // milliseconds since 1970
  std::optional<int64_t> until;

  bool is_suspension() const { return key.empty(); }
  bool operator==(const Restriction&) const = default;
};

}  // namespace tenantry
