#include "control/inspect/peek_queue.h"

#include <algorithm>
#include <utility>

namespace tenantry {

bool PeekQueue::enter(const std::string& tenant, Start start) {
  {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() >= most_waiting && std::ranges::count(waiting_, tenant, &Peek::tenant) > 0)
      return false;
    waiting_.push_back({tenant, std::move(start)});
  }
  start_next();
  return true;
}

void PeekQueue::start_next() noexcept {
  std::unique_lock lock(mutex_);
  if (waiting_.empty() || reading_.size() >= most_reading) return;
  const auto next = std::ranges::min_element(waiting_, {}, [&](const Peek& peek) {
    return std::ranges::count(reading_, peek.tenant, &Peek::tenant);
  });
  reading_.splice(reading_.end(), waiting_, next);
  const Start start = std::move(next->start);
  lock.unlock();
  try {
    start(Permit(this, [next](PeekQueue* queue) { queue->finish(next); }));
  } catch (const std::exception&) {
    return;  // the permit has been given back, and the request runs into its time limit
  }
}

void PeekQueue::finish(Peeks::iterator peek) noexcept {
  {
    const std::lock_guard lock(mutex_);
    reading_.erase(peek);
  }
  start_next();
}

HttpWait wait_to_peek(PeekQueue& queue, const std::string& tenant, HttpJob job) {
  const HttpReply busy = error_reply(Status::too_many, "too many peeks are waiting; try again");
  auto start = [&queue, tenant, busy, waiting = std::move(job)](const Respond& respond) mutable {
    // Moved all the way, so that nothing that the job holds outlives its reply.
    auto proceed = [respond, next = std::move(waiting)](PeekQueue::Permit permit) mutable {
      next.run = [run = std::move(next.run), held = std::move(permit)](const HttpRequest& request) {
        return run(request);
      };
      respond(std::move(next));
    };
    if (!queue.enter(tenant, std::move(proceed))) respond(busy);
  };
  return {std::move(start), std::chrono::seconds(30), busy};
}

}  // namespace tenantry
