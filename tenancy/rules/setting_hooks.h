// Makes a namespace's bounds hold for the topic settings that a request leaves out. Each hook sees cluster
// names, and relies on a guard to have fetched the topic list, which holds the broker's settings.
#pragma once

#include "tenancy/rules/rule.h"

namespace tenantry::hooks {

/// Kafka's numbers for what IncrementalAlterConfigs does to a setting.
enum class ConfigOperation : uint8_t { set = 0, reset = 1, subtract = 3 };

inline bool is_operation(const Value& setting, ConfigOperation wanted) {
  const Value* operation = setting.find("ConfigOperation");
  return operation != nullptr && operation->number() == static_cast<int64_t>(wanted);
}

void bound_new_topics(Context& context, Value& request);
void bound_resets(Context& context, Value& request);
/// Takes the topics that need settings out of `exchange.creatable`, and makes them by a request of its own.
void bound_auto_creation(Context& context);

void bound_internal_topics(Context& context, Value& request);
void retry_with_stored_topology(Context& context, Value& response);
void note_stored_topology(Context& context, Value& response);

}  // namespace tenantry::hooks
