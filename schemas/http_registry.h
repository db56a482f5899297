// The real registry, over HTTP.
#pragma once

#include <functional>

#include "config/model/config.h"
#include "http/pooled_client.h"
#include "schemas/registry.h"

namespace tenantry::schemas {

class HttpRegistry final : public Registry {
 public:
  /// Calls fail once `abandoned` is true.
  explicit HttpRegistry(const SchemaRegistryConfig& config, std::function<bool()> abandoned = {});

  PendingAnswer send(const std::string& method, const std::string& target, const std::string& body,
                     Clock::time_point deadline) override;

 private:
  std::function<bool()> abandoned_;
  PooledClient client_;
};

/// Runs an operator's calls. Throws std::runtime_error with the cause, whatever kind of fault it is.
void ask_registry(const SchemaRegistryConfig& config, std::function<bool()> abandoned,
                  const std::function<void(RegistryCalls&)>& ask);

/// Every subject that has not been deleted permanently, sorted. Throws as `ask_registry` does.
std::vector<std::string> survey_subjects(const SchemaRegistryConfig& config,
                                         std::function<bool()> abandoned = {});

}  // namespace tenantry::schemas
