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

std::string note_for(const ListenerConfig& listener) {
  return fmt::format("ports/{}/{}", listener.cluster, listener.broker_ports.count);
}

/// Brokers' ids, each followed by its slot.
std::string text_of(const Slots& slots) {
  std::string text;
  for (const auto& [broker, slot] : slots) text += fmt::format("{} {}\n", broker, slot);
  return text;
}

Slots agreed_for(const ListenerConfig& listener, const State& state) {
  const auto note = state.notes.find(note_for(listener));
  if (note == state.notes.end()) return {};
  Slots slots;
  std::istringstream text(note->second);
  int32_t broker = 0;
  uint16_t slot = 0;
  while (text >> broker >> slot) {
    if (slot < listener.broker_ports.count) slots.emplace(broker, slot);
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
  for (const ListenerConfig& listener : effective->files->listeners) {
    AgreedSlots& agreed = by_cluster[listener.cluster];
    if (Slots slots = agreed_for(listener, *effective->state); !slots.empty())
      agreed[listener.broker_ports.count] = std::move(slots);
  }
  for (auto& [cluster, agreed] : by_cluster)
    data_plane_.brokers_of(cluster).set_agreed_slots(std::move(agreed));
}

void PortAgreement::plan(Draft& draft) const {
  for (const ListenerConfig& listener : draft.before().files->listeners) {
    const std::shared_ptr<const ClusterView> view = data_plane_.brokers_of(listener.cluster).view();
    if (!view || listener.broker_ports.count == 0) continue;
    const Slots agreed = agreed_for(listener, draft.state());
    const Slots next = plan_slots(listener.broker_ports.count, broker_ids_in(*view), agreed);
    if (next != agreed) draft.put(key::note(note_for(listener)), object_for_note(text_of(next)));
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
