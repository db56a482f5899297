// Carries each ontology's input records to its notification or error topic, exactly once.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/model/config.h"

namespace tenantry {

/// Runs on threads of its own. Replicas share the work, and none is needed while no ontology has both flags
/// on.
class Relays {
 public:
  /// Called on one of those threads for each topic that they have created. It must not block for long.
  using Made = std::function<void(const std::string& cluster, const std::string& topic)>;

  explicit Relays(Made made);
  ~Relays();

  /// Does not block. Makes the topics of the active namespaces' ontologies on their clusters, keeps trying
  /// where it cannot, and starts and stops relays to match.
  void follow(const std::shared_ptr<const Config>& config);

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace tenantry
