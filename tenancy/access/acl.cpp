#include "tenancy/access/acl.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

#include "base/json.h"
#include "base/text.h"

namespace tenantry {
namespace {

using EnumWords = std::span<const std::string_view>;

// Each is indexed by Kafka's number. What no ACL may hold is empty.
constexpr auto resource_words = std::to_array<std::string_view>(
    {"", "", "topic", "group", "cluster", "transactional_id", "delegation_token", "user"});
constexpr auto pattern_words = std::to_array<std::string_view>({"", "", "", "literal", "prefixed"});
constexpr auto permission_words = std::to_array<std::string_view>({"", "", "deny", "allow"});
constexpr auto operation_words = std::to_array<std::string_view>(
    {"", "", "all", "read", "write", "create", "delete", "alter", "describe", "cluster_action",
     "describe_configs", "alter_configs", "idempotent_write", "create_tokens", "describe_tokens",
     "two_phase_commit"});

template <typename Enum>
std::string_view word_for(Enum value, EnumWords words) {
  const auto number = static_cast<size_t>(value);
  return number < words.size() ? words[number] : "";
}

template <typename Enum>
Enum enum_member(const Json& object, const char* key, EnumWords words) {
  const std::string word = text_member(object, key);
  const auto found = std::ranges::find(words, word);
  if (!word.empty() && found != words.end()) return static_cast<Enum>(found - words.begin());
  const auto first = std::ranges::find_if_not(words, &std::string_view::empty);
  throw std::invalid_argument(
      fmt::format("{} {} is none of {}", key, printable(word), fmt::join(first, words.end(), ", ")));
}

}  // namespace

bool Acl::covers(std::string_view resource_name) const {
  return pattern == PatternType::prefixed ? resource_name.starts_with(name)
                                          : name == resource_name || name == "*";
}

bool AclFilter::is_known() const {
  const auto knows = [](auto value, EnumWords words) {
    return static_cast<size_t>(value) > 0 && static_cast<size_t>(value) < words.size();
  };
  return knows(resource, resource_words) && knows(pattern, pattern_words) &&
         knows(operation, operation_words) && knows(permission, permission_words);
}

bool AclFilter::matches(const Acl& acl) const {
  const auto fits = [](auto wanted, auto given) {
    return wanted == decltype(wanted)::any || wanted == given;
  };
  if (!fits(resource, acl.resource) || !fits(operation, acl.operation) || !fits(permission, acl.permission) ||
      (principal && *principal != acl.principal) || (host && *host != acl.host))
    return false;
  if (pattern == PatternType::match) return !name || acl.covers(*name);
  return fits(pattern, acl.pattern) && (!name || *name == acl.name);
}

bool is_guest(std::string_view principal) {
  if (!principal.starts_with(user_type)) return false;
  // A subject that is a URI or a distinguished name may hold a slash too.
  const size_t mark = principal.find_first_of("/:=.", user_type.size());
  return mark != std::string_view::npos && principal[mark] == '/';
}

std::string find_text_fault(std::string_view what, const std::string& text) {
  if (text.empty()) return fmt::format("The {} is empty.", what);
  if (text.size() > longest_team_text)
    return fmt::format("The {} is longer than {} bytes.", what, longest_team_text);
  const bool has_controls = std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7F; });
  if (has_controls || Json::parse(text_of(Json(text))) != text)
    return fmt::format("The {} has a control character, or is not UTF-8.", what);
  return {};
}

std::string find_acl_fault(const Acl& acl) {
  if (word_for(acl.resource, resource_words).empty()) return "The resource type is not valid in an ACL.";
  if (word_for(acl.pattern, pattern_words).empty()) return "The pattern type must be literal or prefixed.";
  if (word_for(acl.operation, operation_words).empty()) return "The operation is not valid in an ACL.";
  if (word_for(acl.permission, permission_words).empty()) return "The permission must be allow or deny.";
  if (acl.resource == ResourceType::cluster && acl.name != cluster_resource_name)
    return fmt::format("The cluster resource has one name, {}.", cluster_resource_name);
  for (std::string fault : {find_text_fault("resource's name", acl.name),
                            find_text_fault("principal", acl.principal), find_text_fault("host", acl.host)}) {
    if (!fault.empty()) return fault;
  }
  if (acl.principal.find(':') == std::string::npos) return "The principal needs a type, as in User:svc.";
  if (is_guest(acl.principal) && acl.principal.ends_with('*'))
    return "A client from elsewhere is User:TENANT/LOGIN, with no wildcard.";
  return {};
}

std::string_view name_of(Operation operation) {
  switch (operation) {
    case Operation::create_topic: return name_of(Operation::create);
    case Operation::delete_topic: return name_of(Operation::remove);
    case Operation::move_offsets: return name_of(Operation::read);
    case Operation::any: return "anything";
    default: return word_for(operation, operation_words);
  }
}

Json json_of(Operations operations) {
  Json names = Json::array();
  for (auto number = static_cast<size_t>(Operation::read); number < operation_words.size(); ++number) {
    if (operations.has(static_cast<Operation>(number))) names.push_back(operation_words.at(number));
  }
  return names;
}

Json json_of(const Acl& acl) {
  return {{"principal", acl.principal},
          {"host", acl.host},
          {"resource", word_for(acl.resource, resource_words)},
          {"pattern", word_for(acl.pattern, pattern_words)},
          {"name", acl.name},
          {"operation", name_of(acl.operation)},
          {"permission", word_for(acl.permission, permission_words)}};
}

std::string text_member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_string())
    throw std::invalid_argument(fmt::format(R"("{}" is missing, or is not text)", key));
  return found->get<std::string>();
}

std::string describe(const Acl& acl) {
  const Json words = json_of(acl);
  const auto word = [&](const char* key) { return words.at(key).get<std::string>(); };
  return fmt::format("{} {} from {} to {} {} {} {}", word("permission"), acl.principal, acl.host,
                     word("operation"), word("pattern"), word("resource"), acl.name);
}

Acl acl_from(const Json& object) {
  Acl acl{text_member(object, "principal"),
          text_member(object, "host"),
          enum_member<ResourceType>(object, "resource", resource_words),
          enum_member<PatternType>(object, "pattern", pattern_words),
          text_member(object, "name"),
          enum_member<Operation>(object, "operation", operation_words),
          enum_member<Permission>(object, "permission", permission_words)};
  if (const std::string fault = find_acl_fault(acl); !fault.empty()) throw std::invalid_argument(fault);
  return acl;
}

}  // namespace tenantry
