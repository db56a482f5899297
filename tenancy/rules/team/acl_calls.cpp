// DescribeAcls, CreateAcls and DeleteAcls.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "protocol/frame.h"
#include "tenancy/limit_layers.h"
#include "tenancy/rules/team/team_calls.h"

namespace tenantry::team_calls {
namespace {

/// Kafka answers each filter with every ACL that it matches, so a few broad ones could take any time and
/// room.
constexpr size_t most_compared = 100 * most_acls;
constexpr size_t most_matched = 2 * most_acls;

template <typename Enum>
Enum enum_in(const Value& entry, std::string_view field) {
  return static_cast<Enum>(entry[field].number());
}

template <typename Enum>
void set_enum(Value& entry, std::string_view field, Enum value) {
  entry[field].set(static_cast<int64_t>(value));
}

AclFilter filter_in(const Value& entry) {
  const auto text = [&](std::string_view field) {
    return entry[field].is_null() ? std::nullopt : std::optional(std::string(entry[field].text()));
  };
  return {text("PrincipalFilter"),
          text("HostFilter"),
          enum_in<ResourceType>(entry, "ResourceTypeFilter"),
          enum_in<PatternType>(entry, "PatternTypeFilter"),
          text("ResourceNameFilter"),
          enum_in<Operation>(entry, "Operation"),
          enum_in<Permission>(entry, "PermissionType")};
}

Outcome check_filter(const AclFilter& filter) {
  if (filter.is_known()) return std::nullopt;
  return refusal(ErrorCode::invalid_request, "The filter has an unknown type, operation or permission.");
}

/// They point into `team`. Adds to `compared`.
std::vector<const Acl*> find_matches(const Team& team, const AclFilter& filter, size_t& compared) {
  std::vector<const Acl*> matches;
  for (auto next = team.acls.lower_bound(Acl{filter.principal.value_or("")}); next != team.acls.end();
       ++next) {
    if (filter.principal && next->first.principal != *filter.principal) break;
    ++compared;
    if (filter.matches(next->first)) matches.push_back(&next->first);
  }
  return matches;
}

void write_pattern(Value& entry, const Acl& acl) {
  set_enum(entry, "ResourceType", acl.resource);
  entry["ResourceName"].set(acl.name);
  set_enum(entry, "PatternType", acl.pattern);
}

void write_access(Value& entry, const Acl& acl) {
  entry["Principal"].set(acl.principal);
  entry["Host"].set(acl.host);
  set_enum(entry, "Operation", acl.operation);
  set_enum(entry, "PermissionType", acl.permission);
}

/// Nothing here depends on whether the guest exists.
Outcome check_sharing(const TeamChange& change, const Acl& acl) {
  if (!change.policy.may_share(change.home)) {
    return refusal(
        ErrorCode::policy_violation,
        fmt::format("Tenant {} may not share; its operators can set share = true.", change.home.tenant));
  }
  if (acl.resource != ResourceType::topic)
    return refusal(ErrorCode::policy_violation, "A client from elsewhere can have rights on topics only.");
  // A guest is charged to its own home, so a new one would not feel the throttle.
  const SharedSpec& spec = change.policy.spec();
  if (acl.permission == Permission::allow &&
      (LimitLayers(spec, change.home).is_restricted_by_platform() ||
       LimitLayers(spec, change.home.tenant).is_restricted_by_platform()))
    return refusal(ErrorCode::policy_violation, "A namespace cannot share more while it is throttled.");
  return std::nullopt;
}

Outcome create_acl(TeamChange& change, Acl acl) {
  if (const std::string fault = find_acl_fault(acl); !fault.empty())
    return refusal(ErrorCode::invalid_request, fault);
  if (change.team.acls.contains(acl)) return std::nullopt;
  if (Outcome refused = is_guest(acl.principal) ? check_sharing(change, acl) : std::nullopt) return refused;
  if (Outcome full = check_room(change.team.acls.size(), most_acls, "ACLs")) return full;
  if (!change.hold) change.team.acls.insert_or_assign(std::move(acl), true);
  return change.hold;
}

}  // namespace

Value describe_acls(const Team& team, const Value& request) {
  Value reply = new_response(Api::describe_acls);
  const AclFilter filter = filter_in(request);
  report(reply, check_filter(filter));
  if (!filter.is_known()) return reply;
  size_t compared = 0;
  std::vector<const Acl*> matches = find_matches(team, filter, compared);
  const auto pattern_of = [](const Acl* acl) { return std::tie(acl->resource, acl->name, acl->pattern); };
  std::ranges::stable_sort(matches, {}, pattern_of);
  Value& resources = reply["Resources"];
  for (size_t index = 0; index < matches.size(); ++index) {
    if (index == 0 || pattern_of(matches[index]) != pattern_of(matches[index - 1]))
      write_pattern(resources.append(), *matches[index]);
    write_access(resources.edit_items().back()["Acls"].append(), *matches[index]);
  }
  return reply;
}

Value create_acls(TeamChange& change, const Value& request) {
  Value reply = new_response(Api::create_acls);
  for (const Value& entry : request["Creations"].items()) {
    report(
        reply["Results"].append(),
        create_acl(change, {std::string(entry["Principal"].text()), std::string(entry["Host"].text()),
                            enum_in<ResourceType>(entry, "ResourceType"),
                            enum_in<PatternType>(entry, "ResourcePatternType"),
                            std::string(entry["ResourceName"].text()), enum_in<Operation>(entry, "Operation"),
                            enum_in<Permission>(entry, "PermissionType")}));
  }
  return reply;
}

Value delete_acls(TeamChange& change, const Value& request) {
  Value reply = new_response(Api::delete_acls);
  const Team before = change.team;
  size_t compared = 0;
  size_t matched = 0;
  for (const Value& entry : request["Filters"].items()) {
    const AclFilter filter = filter_in(entry);
    Outcome outcome = check_filter(filter);
    if (!outcome && (compared > most_compared || matched > most_matched))
      outcome =
          refusal(ErrorCode::policy_violation, "The call has too many broad filters; send this one anew.");
    Value& result = reply["FilterResults"].append();
    report(result, outcome);
    if (outcome) continue;
    for (const Acl* acl : find_matches(before, filter, compared)) {
      Value& deleted = result["MatchingAcls"].append();
      report(deleted, std::nullopt);
      write_pattern(deleted, *acl);
      write_access(deleted, *acl);
      change.team.acls.erase(*acl);
      ++matched;
    }
  }
  return reply;
}

}  // namespace tenantry::team_calls
