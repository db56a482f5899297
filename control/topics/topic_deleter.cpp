#include "control/topics/topic_deleter.h"

namespace tenantry {
namespace {

constexpr JobPool::Shape pool_shape{
    .name = "deletion", .threads = 8, .running_per_key = 1, .queued_per_key = 64, .queued = 1024};

DeletionBlockers refuse_all(const TopicDeleter::Request& request, const std::string& fault) {
  DeletionBlockers blockers;
  for (const std::string& name : request.cluster_names) blockers[name].fault = fault;
  return blockers;
}

}  // namespace

void TopicDeleter::submit(const Request& request) {
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  const Namespace* space =
      request.cluster_names.empty()
          ? nullptr
          : effective->policy().owner_of(Kind::topic, ClusterNameView(request.cluster_names.front())).space;
  const std::lock_guard lock(mutex_);
  if (!running_) return;
  if (!pool_) pool_.emplace(pool_shape);
  if (!pool_->submit(space != nullptr ? space->id() : "",
                     {[this, request] { request.done(clear(request)); }, running_}))
    request.done(refuse_all(request, "too many deletions are waiting; try again"));
}

void TopicDeleter::stop() {
  std::unique_lock lock(mutex_);
  running_.reset();
  lock.unlock();
  pool_.reset();
}

DeletionBlockers TopicDeleter::clear(const Request& request) {
  try {
    DeletionBlockers blockers;
    for (auto& [name, outcome] :
         delete_topics(store_, admins_, store_.effective(), request.cluster_names, request.cluster)) {
      blockers.emplace(name, std::move(outcome.blocker));
    }
    return blockers;
  } catch (const std::exception& error) {
    return refuse_all(request, error.what());
  }
}

}  // namespace tenantry
