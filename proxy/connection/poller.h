// One thread's event loop for data sockets.
//
// Asio runs the listeners, signals and timers. It is not used here because each of its waits for readiness
// costs a call to epoll_ctl, and each of its reads one more recv to learn that nothing is left. A socket
// registered once, by edge, needs neither.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/time.h"
#include "net/socket.h"

namespace tenantry {

class Poller {
 public:
  using Task = std::function<void()>;

  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual void on_ready(bool readable, bool writable, bool hung_up) noexcept = 0;
  };

  explicit Poller(Clock::duration tick_interval);

  /// Until the socket is closed. The watcher must outlive the turn in which that happens.
  bool watch(int fd, Watcher& watcher);
  /// While muted, a watched socket does not report bytes that arrive. It still reports room, and its end.
  void set_muted(int fd, Watcher& watcher, bool muted);
  /// These two are the only calls that another thread may make. What a task throws ends only that task.
  void post(Task task);
  void wake() noexcept;
  /// Runs the task at the end of a turn, no sooner than `when`.
  void run_at(Clock::time_point when, Task task);
  /// Runs the task after the other sockets have had a turn.
  void defer(Task task) { deferred_.push_back(std::move(task)); }

  /// When this turn began.
  Clock::time_point now() const { return now_; }
  /// Waits for events, and handles them. True once in each tick interval.
  bool turn();

 private:
  void set_alarm();
  void run_timers();
  void run_posted();

  Descriptor epoll_;
  Descriptor wake_;
  /// A time-out on each wait would start and cancel a kernel timer for every request.
  Descriptor alarm_;
  Clock::time_point now_ = Clock::now();
  Clock::duration tick_interval_;
  Clock::time_point tick_at_ = now_;
  std::multimap<Clock::time_point, Task> timers_;
  std::vector<Task> deferred_;
  std::mutex mutex_;
  std::vector<Task> posted_;
};

}  // namespace tenantry
