#include "control/policy/failover_pins.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/thread.h"

namespace tenantry {
namespace {

constexpr std::chrono::milliseconds look_interval{100};

std::string note_name_of(const ListenerConfig& listener) {
  return fmt::format("failover/{}", fmt::join(listener.clusters, ","));
}

/// A word that makes each command's note unlike the last, a space, and the cluster if there is one.
std::string note_on(const ListenerConfig& listener, const State& state) {
  const std::string* note = state.notes.get(note_name_of(listener));
  return note != nullptr ? *note : "";
}

}  // namespace

void FailoverPins::start() {
  if (!store_.has_state() || !store_.effective()->files->has_failover()) return;
  apply();
  thread_ = start_service_thread("failover-pins", [this](const std::stop_token& stop) {
    while (sleep_for(stop, look_interval)) apply();
  });
}

std::string FailoverPins::set(const std::vector<size_t>& listeners,
                              const std::optional<std::string>& cluster) {
  std::string fault = store(listeners, cluster.value_or(""));
  if (!fault.empty()) {
    const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
    const std::lock_guard lock(mutex_);
    for (const size_t index : listeners)
      local_[index] = {cluster.value_or(""),
                       note_on(effective->files->listeners.at(index), *effective->state)};
  }
  apply();
  return fault;
}

bool FailoverPins::is_local(size_t listener) const {
  const std::lock_guard lock(mutex_);
  return local_.contains(listener);
}

std::string FailoverPins::store(const std::vector<size_t>& listeners, const std::string& cluster) {
  const std::shared_ptr<const Config> files = store_.effective()->files;
  if (!files->state) return "the policy has no [state]";
  // This is when it is needed most, so it must not wait for time-outs.
  if (count_reachable(data_plane_.brokers_of(files->state->cluster).view().get()) == 0)
    return fmt::format("the state's cluster {} cannot be reached", files->state->cluster);
  const std::string note = object_for_note(random_token() + ' ' + cluster);
  try {
    store_.change([&](Draft& draft) {
      for (const size_t index : listeners)
        draft.put(key::note(note_name_of(files->listeners.at(index))), note);
    });
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

void FailoverPins::apply() {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  for (size_t index = 0; index < effective->files->listeners.size(); ++index) {
    const ListenerConfig& listener = effective->files->listeners[index];
    if (listener.placement != Placement::failover) continue;
    const std::string note = note_on(listener, *effective->state);
    if (local_.contains(index) && local_.at(index).overrides != note) local_.erase(index);
    const std::string cluster =
        local_.contains(index) ? local_.at(index).cluster : note.substr(note.find(' ') + 1);
    const auto found = std::ranges::find(listener.clusters, cluster);
    data_plane_.failover_of(index).pin(found != listener.clusters.end()
                                           ? std::optional<size_t>(found - listener.clusters.begin())
                                           : std::nullopt);
  }
}

}  // namespace tenantry
