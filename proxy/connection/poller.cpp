#include "proxy/connection/poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <span>
#include <system_error>

namespace tenantry {

namespace {

constexpr uint32_t socket_events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET;

void run_task(const Poller::Task& task) noexcept {
  try {
    task();
  } catch (...) {  // a connection's tasks close it themselves
  }
}

/// As `Clock::now`, less a call into libstdc++ that would find its caches cold at each wake-up.
Clock::time_point read_clock() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return Clock::time_point(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

Poller::Poller(Clock::duration tick_interval)
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      tick_interval_(tick_interval) {
  for (Descriptor* source : {&wake_, &alarm_}) {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = source}};
    if (!epoll_ || !*source || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, source->get(), &event) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
    }
  }
  set_alarm();
}

bool Poller::watch(int fd, Watcher& watcher) {
  epoll_event event{.events = socket_events, .data = {.ptr = &watcher}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void Poller::set_muted(int fd, Watcher& watcher, bool muted) {
  epoll_event event{.events = muted ? socket_events & ~uint32_t{EPOLLIN} : socket_events,
                    .data = {.ptr = &watcher}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot watch its socket");
}

void Poller::post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  if (posted_.size() == 1) wake();
}

/// Each write is an edge, so the counter is never read.
void Poller::wake() noexcept {
  eventfd_write(wake_.get(), 1);
}

void Poller::run_at(Clock::time_point when, Task task) {
  const auto added = timers_.emplace(when, std::move(task));
  if (added == timers_.begin() && when < tick_at_) set_alarm();
}

/// Each expiry is an edge, so the alarm is never read.
void Poller::set_alarm() {
  const Clock::time_point next = timers_.empty() ? tick_at_ : std::min(tick_at_, timers_.begin()->first);
  // Zero would turn it off.
  const auto when = std::max(next.time_since_epoch(), Clock::duration(1));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(when);
  const itimerspec setting{.it_value = {seconds.count(), std::chrono::nanoseconds(when - seconds).count()}};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void Poller::run_timers() {
  while (!timers_.empty() && timers_.begin()->first <= now_)
    run_task(timers_.extract(timers_.begin()).mapped());
  set_alarm();
}

void Poller::run_posted() {
  std::unique_lock lock(mutex_);
  const std::vector<Task> tasks = std::exchange(posted_, {});
  lock.unlock();
  for (const Task& task : tasks) run_task(task);
}

bool Poller::turn() {
  constexpr int max_events = 128;
  epoll_event events[max_events];
  const int count = epoll_wait(epoll_.get(), events, max_events, deferred_.empty() ? -1 : 0);
  now_ = read_clock();
  const std::vector<Task> deferred = std::exchange(deferred_, {});
  bool woken = false;
  bool alarmed = false;
  for (const epoll_event& event : std::span(events, static_cast<size_t>(std::max(count, 0)))) {
    if (event.data.ptr == &wake_) {
      woken = true;
    } else if (event.data.ptr == &alarm_) {
      alarmed = true;
    } else {
      static_cast<Watcher*>(event.data.ptr)
          ->on_ready((event.events & EPOLLIN) != 0, (event.events & EPOLLOUT) != 0,
                     (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
    }
  }
  if (woken) run_posted();
  for (const Task& task : deferred) run_task(task);
  const bool ticks = now_ >= tick_at_;
  if (ticks) tick_at_ = now_ + tick_interval_;
  if (alarmed || ticks) run_timers();
  return ticks;
}

}  // namespace tenantry
