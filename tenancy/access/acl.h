// One of Kafka's ACLs, exactly as a team's admin gave it.
#pragma once

#include <compare>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "tenancy/access/operations.h"

namespace tenantry {

// With Kafka's numbers. `any` and `match` are for filters.
enum class ResourceType : uint8_t {
  any = 1,
  topic,
  group,
  cluster,
  transactional_id,
  delegation_token,
  user
};
enum class PatternType : uint8_t { any = 1, match, literal, prefixed };
enum class Permission : uint8_t { any = 1, deny, allow };

inline constexpr std::string_view user_type = "User:";
inline constexpr std::string_view cluster_resource_name = "kafka-cluster";
/// Of an ACL's name, principal and host, and of the user in a client quota.
inline constexpr size_t longest_team_text = 255;

struct Acl {
  std::string principal;
  std::string host;
  ResourceType resource = ResourceType::topic;
  PatternType pattern = PatternType::literal;
  std::string name;
  Operation operation = Operation::all;
  Permission permission = Permission::allow;

  /// Whether its pattern takes in a resource of this name.
  bool covers(std::string_view resource_name) const;
  auto operator<=>(const Acl&) const = default;
};

/// What is absent matches everything.
struct AclFilter {
  std::optional<std::string> principal{};
  std::optional<std::string> host{};
  ResourceType resource = ResourceType::any;
  PatternType pattern = PatternType::any;
  std::optional<std::string> name{};
  Operation operation = Operation::any;
  Permission permission = Permission::any;

  /// False if it holds a number that Kafka does not know.
  bool is_known() const;
  bool matches(const Acl& acl) const;
};

/// Whether the principal is `User:TENANT/LOGIN`, a client from elsewhere.
bool is_guest(std::string_view principal);
/// Empty if the text can be stored and shown as it is.
std::string find_text_fault(std::string_view what, const std::string& text);
/// Why it cannot be made; empty if it can.
std::string find_acl_fault(const Acl& acl);

/// Such as `describe_configs`. One that follows from others has the name of the chief of them.
std::string_view name_of(Operation operation);
nlohmann::ordered_json json_of(Operations operations);
nlohmann::ordered_json json_of(const Acl& acl);
/// Such as `allow User:svc from * to read literal topic orders`.
std::string describe(const Acl& acl);
/// Throws std::invalid_argument.
Acl acl_from(const nlohmann::ordered_json& object);
/// Throws std::invalid_argument unless the member is text.
std::string text_member(const nlohmann::ordered_json& object, const char* key);

}  // namespace tenantry
