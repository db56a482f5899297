#include "control/deletion_desk.h"

namespace tenantry {

void DeletionDesk::submit(Request request) {
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(request));
  wake_.notify_one();
}

void DeletionDesk::stop() {
  thread_ = {};
}

void DeletionDesk::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !requests_.empty(); }) && !stop.stop_requested()) {
    const Request request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    request.done(clear(request));
    lock.lock();
  }
}

Hindrances DeletionDesk::clear(const Request& request) {
  Hindrances hindrances;
  try {
    for (auto& [name, outcome] :
         delete_topics(store_, admins_, store_.world(), request.cluster_names, request.cluster)) {
      hindrances.emplace(name, std::move(outcome.hindrance));
    }
  } catch (const std::runtime_error& error) {
    for (const std::string& name : request.cluster_names) hindrances[name].fault = error.what();
  }
  return hindrances;
}

}  // namespace tenantry
