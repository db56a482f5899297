#include <fmt/format.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "tenancy/caller.h"

namespace tenantry {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Refusal& refusal) {
  return {{"error", name_of(refusal.code)}, {"reason", refusal.reason}};
}

Json describe(const Caller& caller, const Topic& topic) {
  Json rights = Json::array();
  for (const Action action : all_actions) {
    if (topic.rights.has(action)) rights.push_back(std::string(name_of(action)));
  }
  return {{"namespace", topic.space->id()},
          {"topic", topic.local_name},
          {"cluster_name", topic.cluster_name},
          {"listed_as", caller.lists(topic) ? Json(caller.spelling_of(topic)) : Json()},
          {"rights", rights}};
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
  return topic != nullptr ? describe(caller, *topic) : describe(std::get<Refusal>(result));
}

std::string text_of(const Json& value) {
  if (value.is_null()) return "(not listed)";
  if (value.is_array()) return fmt::format("{}", fmt::join(value.get<std::vector<std::string>>(), ", "));
  return value.get<std::string>();
}

}  // namespace

Exit run_explain(const std::filesystem::path& file, const std::string& login, const std::string& name,
                 bool as_json) {
  const LoadResult loaded = load_or_complain(file);
  if (!loaded.config) return Exit::bad_input;
  const Json answer = explain(loaded.config->policy, login, name);
  if (as_json) {
    std::cout << answer.dump() << '\n';
  } else {
    for (const auto& item : answer.items())
      std::cout << fmt::format("{:14}{}\n", item.key(), text_of(item.value()));
  }
  return answer.contains("error") ? Exit::failed : Exit::done;
}

}  // namespace tenantry
