#include "telemetry/counters.h"

namespace tenantry {

std::shared_ptr<HomeCounters> ThreadCounters::of_home(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<HomeCounters>& counters = homes_[id];
  if (!counters) counters = std::make_shared<HomeCounters>();
  return counters;
}

void ThreadCounters::forget_homes_not_in(const Policy& policy) {
  const std::lock_guard lock(mutex_);
  std::erase_if(homes_, [&](const auto& home) { return policy.find_namespace(home.first) == nullptr; });
}

}  // namespace tenantry
