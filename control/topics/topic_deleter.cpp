#include "control/topics/topic_deleter.h"

namespace tenantry {
namespace {

constexpr JobPool::Shape pool_shape{
    .name = "deletion", .threads = 8, .running_per_key = 1, .queued_per_key = 64, .queued = 1024};

Hindrances hinder_all(const DeletionDesk::Request& request, const std::string& fault) {
  Hindrances hindrances;
  for (const std::string& name : request.cluster_names) hindrances[name].fault = fault;
  return hindrances;
}

}  // namespace

void DeletionDesk::submit(const Request& request) {
  const std::shared_ptr<const World> world = store_.world();
  const Namespace* space = request.cluster_names.empty()
                               ? nullptr
                               : world->policy().owner_of(Kind::topic, request.cluster_names.front()).space;
  const std::lock_guard lock(mutex_);
  if (!running_) return;
  if (!pool_) pool_.emplace(pool_shape);
  if (!pool_->submit(space != nullptr ? space->id() : "",
                     {[this, request] { request.done(clear(request)); }, running_}))
    request.done(hinder_all(request, "too many deletions are waiting; try again"));
}

void DeletionDesk::stop() {
  std::unique_lock lock(mutex_);
  running_.reset();
  lock.unlock();
  pool_.reset();
}

Hindrances DeletionDesk::clear(const Request& request) {
  try {
    Hindrances hindrances;
    for (auto& [name, outcome] :
         delete_topics(store_, admins_, store_.world(), request.cluster_names, request.cluster)) {
      hindrances.emplace(name, std::move(outcome.hindrance));
    }
    return hindrances;
  } catch (const std::exception& error) {
    return hinder_all(request, error.what());
  }
}

}  // namespace tenantry
