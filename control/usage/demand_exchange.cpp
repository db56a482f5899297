#include "control/usage/demand_exchange.h"

#include <optional>
#include <string>
#include <utility>

#include "base/thread.h"
#include "control/usage/demand_topic.h"

namespace tenantry {

DemandExchange::DemandExchange(DataPlane& data_plane, const StateStore& store, AdminPool& admins)
    : tracker_(data_plane.quotas(), data_plane.traffic_counters(), Clock::now()) {
  if (!counts_clients(*store.effective()->files)) return;
  thread_ = start_service_thread("demand", [this, &store, &admins](const std::stop_token& stop) {
    std::optional<DemandTopic> topic;
    const auto step = [&] {
      const std::shared_ptr<const Config> config = store.effective()->config;
      if (!config->usage) topic.reset();
      if (config->usage && !topic) topic.emplace(*config->state, store, admins, tracker_);
      if (std::optional<std::string> record = tracker_.tick(*config, Clock::now()))
        topic->send(std::move(*record));
    };
    do {
      step();
    } while (sleep_for(stop, topic ? DemandTracker::tick_interval : DemandTracker::report_interval));
  });
}

}  // namespace tenantry
