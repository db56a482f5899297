#include "control/inspect/explain.h"

#include <fmt/core.h>

#include "base/json.h"
#include "config/model/rights_json.h"
#include "control/inspect/limit_view.h"
#include "tenancy/access/acl.h"
#include "tenancy/name_syntax.h"
#include "tenancy/principal.h"

namespace tenantry {
namespace {

Json describe(const Refusal& refusal, std::string_view reader) {
  return {{"error", name_of(refusal.code)}, {"reason", refusal.reason_for(reader)}};
}

Json describe(const Principal& principal, const std::string& written, const Topic& topic) {
  Json answer{{"namespace", topic.space->id()},
              {"topic", topic.local_name},
              {"cluster_name", topic.cluster_name.text()},
              {"listed_as", principal.lists(topic) ? Json(principal.listed_name_of(topic).text()) : Json()},
              {"rights", json_of(usable_rights(principal, topic))}};
  // Without teams, the rights say it all.
  if (topic.operations != topic_operations_of(topic.rights))
    answer["operations"] = json_of(principal.usable_operations(topic));
  if (const AliasTarget* target = principal.find_alias(ClientNameView(written))) {
    answer["alias_for"] = target->written();
  } else if (const std::optional<Refusal> refusal =
                 principal.check_new_name(ClientNameView(written), topic)) {
    answer["cannot_create"] = refusal->reason;
  }
  return answer;
}

Json explain_subject(const Principal& principal, const std::string& written, std::string_view reader) {
  const auto refuse = [&](const Refusal& refusal) -> Json {
    const bool is_invalid = refusal.code == ErrorCode::invalid_topic_exception;
    return {{"error", is_invalid ? "INVALID_SUBJECT" : "SUBJECT_AUTHORIZATION_FAILED"},
            {"reason", refusal.reason_for(reader)}};
  };
  const OrRefusal<ClusterName> found = principal.locate_subject(ClientNameView(written));
  if (const Refusal* refusal = std::get_if<Refusal>(&found)) return refuse(*refusal);
  const auto& subject = std::get<ClusterName>(found);
  if (const std::optional<Refusal> refusal = principal.check_subject(subject, Operation::any))
    return refuse(*refusal);
  Json actions = Json::array();
  for (const auto& [word, operation] : {std::pair{"read", Operation::any},
                                        {"register", Operation::write},
                                        {"delete", Operation::remove},
                                        {"configure", Operation::alter_configs}}) {
    if (!principal.check_subject(subject, operation)) actions.push_back(word);
  }
  const Owner owner = principal.policy().owner_of(Kind::subject, subject);
  const std::string local_name = local_subject_of(owner, subject);
  const size_t ending = topic_ending_of(local_name).size();
  Json answer{{"namespace", owner.space->id()},
              {"subject", local_name},
              {"registry_name", subject.text()},
              {"listed_as",
               principal.lists_subject(subject) ? Json(principal.subject_name_of(subject).text()) : Json()},
              {"may", std::move(actions)}};
  if (ending > 0) answer["topic"] = local_name.substr(0, local_name.size() - ending);
  return answer;
}

}  // namespace

Rights usable_rights(const Principal& principal, const Topic& topic) {
  Rights rights;
  if (!principal.check(topic, Operation::write)) rights |= Rights{Action::produce};
  if (!principal.check(topic, Operation::read)) rights |= Rights{Action::consume};
  const Operations managing = topic_operations_of({Action::manage}) - describing;
  if ((topic.operations & managing) == managing) rights |= Rights{Action::manage};
  return rights;
}

Json explain(const std::shared_ptr<const Policy>& policy, const std::string& login, const std::string& name,
             std::string_view reader, Kind kind) {
  const Client* client = policy->find_client_or_user(login);
  if (client == nullptr) {
    return describe({.code = ErrorCode::sasl_authentication_failed,
                     .reason = fmt::format("no client has the login {}", printable(login))},
                    reader);
  }
  const Principal principal(policy, *client);
  if (const Restriction* suspension = principal.suspension()) {
    return describe({ErrorCode::sasl_authentication_failed, "its home is suspended",
                     describe_suspension(*suspension), suspension->tenant},
                    reader);
  }
  if (kind == Kind::subject) return explain_subject(principal, name, reader);
  const OrRefusal<Topic> result = principal.resolve_topic(ClientNameView(name));
  const Topic* topic = std::get_if<Topic>(&result);
  if (topic == nullptr) return describe(std::get<Refusal>(result), reader);
  Json answer = describe(principal, name, *topic);
  const Json limits = limits_of_use(*policy, *client, principal.home(), *topic->space, reader);
  for (const auto& item : limits.items()) {
    if (!item.value().empty()) answer[item.key()] = item.value();
  }
  return answer;
}

}  // namespace tenantry
