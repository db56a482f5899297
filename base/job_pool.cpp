#include "base/job_pool.h"

#include <algorithm>

#include "base/process.h"
#include "base/thread.h"

namespace tenantry {

JobPool::JobPool(const Shape& shape) : shape_(shape) {
  threads_.reserve(shape.threads);
  while (threads_.size() < shape.threads)
    threads_.push_back(start_thread(shape.name, [this](const std::stop_token& stop) { serve(stop); }));
}

bool JobPool::submit(const std::string& key, Job job) {
  const std::lock_guard lock(mutex_);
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
  wake_.notify_one();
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

void JobPool::serve(const std::stop_token& stop) {
  yield_to_workers();
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return next_ready() != queues_.end(); }) && !stop.stop_requested()) {
    const auto queue = next_ready();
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
