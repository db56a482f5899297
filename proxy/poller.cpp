#include "proxy/poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <span>
#include <system_error>

namespace tenantry {

Poller::Poller() : epoll_(epoll_create1(EPOLL_CLOEXEC)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  if (!epoll_ || !wake_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  }
}

bool Poller::watch(int fd, Watcher& watcher) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = &watcher}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void Poller::post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  // Each write is an edge, so the counter is never read.
  if (posted_.size() == 1) eventfd_write(wake_.get(), 1);
}

void Poller::run_at(Clock::time_point when, Task task) {
  timers_.emplace(when, std::move(task));
}

int Poller::timeout_ms() const {
  if (!deferred_.empty()) return 0;
  if (timers_.empty()) return -1;
  constexpr int64_t longest = 60'000;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - now_);
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, longest));
}

void Poller::run_posted() {
  std::unique_lock lock(mutex_);
  const std::vector<Task> tasks = std::exchange(posted_, {});
  lock.unlock();
  for (const Task& task : tasks) task();
}

void Poller::turn() {
  constexpr int max_events = 128;
  epoll_event events[max_events];
  const int count = epoll_wait(epoll_.get(), events, max_events, timeout_ms());
  now_ = Clock::now();
  const std::vector<Task> deferred = std::exchange(deferred_, {});
  bool woken = false;
  for (const epoll_event& event : std::span(events, static_cast<size_t>(std::max(count, 0)))) {
    if (auto* watcher = static_cast<Watcher*>(event.data.ptr)) {
      watcher->on_ready((event.events & EPOLLIN) != 0, (event.events & EPOLLOUT) != 0,
                        (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
    } else {
      woken = true;
    }
  }
  if (woken) run_posted();
  for (const Task& task : deferred) task();
  while (!timers_.empty() && timers_.begin()->first <= now_) timers_.extract(timers_.begin()).mapped()();
}

}  // namespace tenantry
