#include "control/policy/port_agreement.h"

#include <spdlog/spdlog.h>

#include <sstream>

#include "base/thread.h"
#include "cluster/port_slots.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 250ms;
constexpr auto retry_interval = 5s;

/// One cluster's brokers on a listener's range of ports.
struct PortRange {
  std::string note() const { return fmt::format("ports/{}/{}", cluster, count); }

  std::string cluster;
  uint16_t count;
};

std::vector<PortRange> ranges_in(const Config& config) {
  std::vector<PortRange> ranges;
  for (const ListenerConfig& listener : config.listeners) {
    for (const std::string& cluster : listener.clusters)
      ranges.push_back({cluster, listener.broker_ports.count});
  }
  return ranges;
}

/// Brokers' ids, each followed by its slot.
std::string text_of(const Slots& slots) {
  std::string text;
  for (const auto& [broker, slot] : slots) text += fmt::format("{} {}\n", broker, slot);
  return text;
}

Slots agreed_for(const PortRange& range, const State& state) {
  const auto note = state.notes.find(range.note());
  if (note == state.notes.end()) return {};
  Slots slots;
  std::istringstream text(note->second);
  int32_t broker = 0;
  uint16_t slot = 0;
  while (text >> broker >> slot) {
    if (slot < range.count) slots.emplace(broker, slot);
  }
  return slots;
}

}  // namespace

void PortAgreement::start() {
  if (!store_.has_state()) return;
  apply();
  thread_ = start_service_thread("broker-ports", [this](const std::stop_token& stop) { run(stop); });
}

void PortAgreement::apply() const {
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  std::map<std::string, AgreedSlots> by_cluster;
  for (const PortRange& range : ranges_in(*effective->files)) {
    AgreedSlots& agreed = by_cluster[range.cluster];
    if (Slots slots = agreed_for(range, *effective->state); !slots.empty())
      agreed[range.count] = std::move(slots);
  }
  for (auto& [cluster, agreed] : by_cluster)
    data_plane_.brokers_of(cluster).set_agreed_slots(std::move(agreed));
}

void PortAgreement::plan(Draft& draft) const {
  for (const PortRange& range : ranges_in(*draft.before().files)) {
    const std::shared_ptr<const ClusterView> view = data_plane_.brokers_of(range.cluster).view();
    if (!view || range.count == 0) continue;
    const Slots agreed = agreed_for(range, draft.state());
    const Slots next = plan_slots(range.count, broker_ids_in(*view), agreed);
    if (next != agreed) draft.put(key::note(range.note()), object_for_note(text_of(next)));
  }
}

void PortAgreement::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Clock::duration pause = look_interval;
    try {
      Draft trial(store_.effective());
      plan(trial);
      if (!trial.records().empty() && store_.fault().empty())
        store_.change([this](Draft& draft) { plan(draft); });
      apply();
    } catch (const std::exception& error) {
      spdlog::warn("cannot agree on the brokers' ports yet: {}", error.what());
      pause = retry_interval;
    }
    sleep_for(stop, pause);
  }
}

}  // namespace tenantry
