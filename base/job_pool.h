// Threads for work that is too slow for a worker, shared fairly among those who bring it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tenantry {

/// Each key, such as a namespace or an address, has a queue of its own, and the queues take turns.
class JobPool {
 public:
  struct Shape {
    const char* name;  // of the threads
    size_t threads;
    size_t running_per_key;
    size_t queued_per_key = 1024;
    /// Beyond this, only a key with nothing queued may add a job.
    size_t queued = 8192;
  };
  struct Job {
    /// What it throws is dropped, so it must report its own faults.
    std::function<void()> run;
    /// The job is dropped unrun once this has expired.
    std::weak_ptr<const void> wanted_by;
  };

  explicit JobPool(const Shape& shape);
  ~JobPool() { stop(); }

  /// False if the key's queue is full.
  bool submit(const std::string& key, Job job);
  /// Waits for the jobs that are running, and drops the others.
  void stop();

 private:
  struct Queue {
    std::string key;
    std::deque<Job> jobs;
    size_t running = 0;
  };
  using Queues = std::list<Queue>;

  void serve(const std::stop_token& stop, std::condition_variable_any& wake);
  Queues::iterator next_ready();

  Shape shape_;
  std::mutex mutex_;
  /// Of the threads that wait. The last to finish is the first to be woken, since its caches are warm.
  std::vector<std::condition_variable_any*> idle_;
  Queues queues_;  // in the order of their turns
  std::map<std::string, Queues::iterator, std::less<>> by_key_;
  size_t queued_ = 0;
  std::vector<std::condition_variable_any> wakes_;  // one for each thread
  std::vector<std::jthread> threads_;
};

}  // namespace tenantry
