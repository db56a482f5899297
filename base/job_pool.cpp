#include "base/job_pool.h"

#include <algorithm>

#include "base/process.h"
#include "base/thread.h"

namespace tenantry {

JobPool::JobPool(const Shape& shape) : shape_(shape), wakes_(shape.threads) {
  idle_.reserve(shape.threads);
  threads_.reserve(shape.threads);
  for (std::condition_variable_any& wake : wakes_)
    threads_.push_back(
        start_thread(shape.name, [this, &wake](const std::stop_token& stop) { serve(stop, wake); }));
}

bool JobPool::submit(const std::string& key, Job job) {
  std::unique_lock lock(mutex_);
  auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    Queues added(1);
    added.front().key = key;
    added.front().jobs.push_back(std::move(job));
    by_key_.emplace(key, added.begin());
    // It has not had a turn yet, so it goes ahead of those that are running.
    queues_.splice(std::ranges::find_if(queues_, [](const Queue& queue) { return queue.running > 0; }),
                   added);
  } else {
    std::deque<Job>& jobs = found->second->jobs;
    if (jobs.size() >= shape_.queued_per_key || (!jobs.empty() && queued_ >= shape_.queued)) return false;
    jobs.push_back(std::move(job));
  }
  ++queued_;
  if (idle_.empty()) return true;
  std::condition_variable_any* const wake = idle_.back();
  idle_.pop_back();
  lock.unlock();
  wake->notify_one();
  return true;
}

void JobPool::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  const std::lock_guard lock(mutex_);
  by_key_.clear();
  queues_.clear();
}

JobPool::Queues::iterator JobPool::next_ready() {
  return std::ranges::find_if(queues_, [&](const Queue& queue) {
    return !queue.jobs.empty() && queue.running < shape_.running_per_key;
  });
}

void JobPool::serve(const std::stop_token& stop, std::condition_variable_any& wake) {
  yield_to_workers();
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto queue = next_ready();
    if (queue == queues_.end()) {
      idle_.push_back(&wake);
      wake.wait(lock, stop, [&] { return std::ranges::find(idle_, &wake) == idle_.end(); });
      continue;
    }
    Job job = std::move(queue->jobs.front());
    queue->jobs.pop_front();
    --queued_;
    ++queue->running;
    queues_.splice(queues_.end(), queues_, queue);
    lock.unlock();
    try {
      if (!job.wanted_by.expired()) job.run();
    } catch (...) {  // it ends this job only
    }
    job = {};
    lock.lock();
    if (--queue->running == 0 && queue->jobs.empty()) {
      by_key_.erase(queue->key);
      queues_.erase(queue);
    }
  }
}

}  // namespace tenantry
