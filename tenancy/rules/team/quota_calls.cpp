// DescribeClientQuotas and AlterClientQuotas. The only entities are a user and the default user.
#include <algorithm>
#include <bit>
#include <set>

#include "protocol/frame.h"
#include "tenancy/rules/team/team_calls.h"

namespace tenantry::team_calls {
namespace {

constexpr std::string_view user_entity = "user";
/// Kafka's numbers.
enum class MatchType : uint8_t { exact, default_entity, any_entity };

Refusal invalid_call(const std::string& why) {
  return refusal(ErrorCode::invalid_request, why);
}

Outcome check_components(const Value& components) {
  std::set<std::string_view> types;
  for (const Value& component : components.items()) {
    const std::string_view type = component["EntityType"].text();
    if (type.empty() || !types.insert(type).second)
      return invalid_call("An entity type is empty, or is given twice.");
    if (type != user_entity && type != "client-id" && type != "ip")
      return refusal(ErrorCode::unsupported_version, "The entity type is unknown.");
    const auto match = static_cast<MatchType>(component["MatchType"].number());
    if (match > MatchType::any_entity || (match == MatchType::exact) == component["Match"].is_null())
      return invalid_call("The match type is unknown, or does not fit the name beside it.");
  }
  if (types.contains("ip") && types.size() > 1) return invalid_call("An ip cannot go with another entity.");
  return std::nullopt;
}

bool matches_user(const Value& request, const std::string& user) {
  const Value::List& components = request["Components"].items();
  if (components.empty()) return request["Strict"].number() == 0;
  if (components.size() > 1 || components[0]["EntityType"].text() != user_entity) return false;
  const auto match = static_cast<MatchType>(components[0]["MatchType"].number());
  if (match == MatchType::exact) return !user.empty() && components[0]["Match"].text() == user;
  return match == MatchType::any_entity || user.empty();
}

Outcome alter_entity(TeamChange& change, const Value& entry, std::set<std::string>& altered) {
  const Value::List& entity = entry["Entity"].items();
  if (entity.size() != 1 || entity[0]["EntityType"].text() != user_entity)
    return invalid_call("A quota here is that of a user or of the default user, with no client-id or ip.");
  const std::string user(entity[0]["EntityName"].text());
  if (user.empty() && !entity[0]["EntityName"].is_null()) return invalid_call("The user's name is empty.");
  if (!altered.insert(user).second) return invalid_call("One request cannot alter an entity twice.");
  auto quotas = change.team.quotas;
  std::set<std::string_view> keys;
  for (const Value& operation : entry["Ops"].items()) {
    if (!keys.insert(operation["Key"].text()).second) return invalid_call("A quota's key is given twice.");
    const ClientQuota quota{user, std::string(operation["Key"].text()),
                            std::bit_cast<double>(operation["Value"].number())};
    const std::pair key(user, quota.key);
    if (operation["Remove"].number() != 0) {
      quotas.erase(key);
      continue;
    }
    if (const std::string fault = find_quota_fault(quota); !fault.empty()) return invalid_call(fault);
    const ClientQuota* held = quotas.get(key);
    if (held != nullptr && *held == quota) continue;
    if (Outcome full =
            held == nullptr ? check_room(quotas.size(), most_client_quotas, "quota values") : std::nullopt)
      return full;
    if (change.hold) return change.hold;
    quotas.insert_or_assign(key, quota);
  }
  change.team.quotas = std::move(quotas);
  return std::nullopt;
}

}  // namespace

Value describe_quotas(const Team& team, const Value& request) {
  Value reply = new_response(Api::describe_client_quotas);
  const Outcome outcome = check_components(request["Components"]);
  report(reply, outcome);
  Value& entries = reply["Entries"];
  if (outcome) {
    entries.set_null();
    return reply;
  }
  const std::string* last = nullptr;
  for (const auto& [key, quota] : team.quotas) {
    if (!matches_user(request, quota.user)) continue;
    if (last == nullptr || *last != quota.user) {
      Value& entity = entries.append()["Entity"].append();
      entity["EntityType"].set(user_entity);
      quota.user.empty() ? entity["EntityName"].set_null() : entity["EntityName"].set(quota.user);
    }
    last = &quota.user;
    Value& value = entries.edit_items().back()["Values"].append();
    value["Key"].set(quota.key);
    value["Value"].set(std::bit_cast<int64_t>(quota.value));
  }
  return reply;
}

Value alter_quotas(TeamChange& change, const Value& request) {
  Value reply = new_response(Api::alter_client_quotas);
  const Team before = change.team;
  std::set<std::string> altered;
  for (const Value& entry : request["Entries"].items()) {
    Value& result = reply["Entries"].append();
    report(result, alter_entity(change, entry, altered));
    for (const Value& given : entry["Entity"].items()) {
      Value& echoed_entity = result["Entity"].append();
      for (const std::string_view field : {"EntityType", "EntityName"})
        echoed_entity[field].set_content_of(given[field]);
    }
  }
  if (request["ValidateOnly"].number() != 0) change.team = before;
  return reply;
}

}  // namespace tenantry::team_calls
