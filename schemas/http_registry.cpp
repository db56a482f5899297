#include "schemas/http_registry.h"

namespace tenantry::schemas {

HttpRegistry::HttpRegistry(const SchemaRegistryConfig& config, std::function<bool()> abandoned)
    : abandoned_(std::move(abandoned)),
      client_({.url = config.url,
               .authorities_pem = config.authorities,
               .username = config.username,
               .password = config.password,
               .content_type = "application/vnd.schemaregistry.v1+json",
               .size_limit = size_t{16} << 20U}) {}

PendingAnswer HttpRegistry::send(const std::string& method, const std::string& target,
                                 const std::string& body, Clock::time_point deadline) {
  return client_.send(method, target, body,
                      [this, deadline] { return Clock::now() >= deadline || (abandoned_ && abandoned_()); });
}

void ask_registry(const SchemaRegistryConfig& config, std::function<bool()> abandoned,
                  const std::function<void(RegistryCalls&)>& ask) {
  HttpRegistry registry(config, std::move(abandoned));
  RegistryCalls calls(registry);
  const std::string lead = "the schema registry cannot answer: ";
  try {
    ask(calls);
  } catch (const Error& error) {
    throw std::runtime_error(lead + (error.reason.empty() ? error.what() : error.reason));
  } catch (const Rejection& rejection) {
    throw std::runtime_error(lead + printable(rejection.what()));
  } catch (const Json::exception&) {
    throw std::runtime_error(lead + "its reply is not that of a schema registry");
  }
}

std::vector<std::string> survey_subjects(const SchemaRegistryConfig& config,
                                         std::function<bool()> abandoned) {
  std::vector<std::string> names;
  // A gateway has checked its own names.
  if (config.is_gateway) return names;
  ask_registry(config, std::move(abandoned), [&](RegistryCalls& calls) {
    for (const ClusterName& subject : calls.subjects(with_deleted())) names.push_back(subject.text());
  });
  return names;
}

}  // namespace tenantry::schemas
