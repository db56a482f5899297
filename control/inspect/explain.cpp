#include "control/inspect/explain.h"

#include <fmt/core.h>

#include "base/json.h"
#include "tenancy/principal.h"
#include "control/state/rights_json.h"

namespace tenantry {
namespace {

Json describe(const Refusal& refusal) {
  return {{"error", name_of(refusal.code)}, {"reason", refusal.reason}};
}

Json describe(const Caller& caller, const std::string& written, const Topic& topic) {
  Json answer{{"namespace", topic.space->id()},
              {"topic", topic.local_name},
              {"cluster_name", topic.cluster_name},
              {"listed_as", caller.lists(topic) ? Json(caller.spelling_of(topic)) : Json()},
              {"rights", json_of(usable_rights(caller, topic))}};
  if (const AliasTarget* target = caller.find_alias(written)) {
    answer["alias_for"] = target->written();
  } else if (const std::optional<Refusal> refusal = caller.check_new_name(written, topic)) {
    answer["cannot_create"] = refusal->reason;
  }
  return answer;
}

}  // namespace

Rights usable_rights(const Caller& caller, const Topic& topic) {
  Rights rights;
  if (!caller.check(topic, Need::produce)) rights |= Rights{Action::produce};
  if (!caller.check(topic, Need::consume)) rights |= Rights{Action::consume};
  if (!caller.check(topic, Need::manage)) rights |= Rights{Action::manage};
  return rights;
}

Json explain(const std::shared_ptr<const Policy>& policy, const std::string& login, const std::string& name) {
  const Client* client = policy->find_client(login);
  if (client == nullptr) {
    return describe({.code = ErrorCode::sasl_authentication_failed,
                     .reason = fmt::format("no client has the login {}", printable(login))});
  }
  const Caller caller(policy, *client);
  const OrRefusal<Topic> result = caller.resolve_topic(name);
  const Topic* topic = std::get_if<Topic>(&result);
  return topic != nullptr ? describe(caller, name, *topic) : describe(std::get<Refusal>(result));
}

}  // namespace tenantry
