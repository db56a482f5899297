#include "proxy/connection/worker.h"

#include "base/thread.h"
#include "proxy/connection/connection.h"

namespace tenantry {
namespace {

/// Deadlines are checked in one sweep, which keeps timers off the data path.
constexpr std::chrono::milliseconds tick_interval{250};

}  // namespace

Worker::Worker(Services& services, std::shared_ptr<const Snapshot> snapshot)
    : services_(services),
      counters_(services.metrics.add_thread()),
      traffic_(services.traffic.add_worker()),
      snapshot_(std::move(snapshot)),
      poller_(tick_interval),
      thread_([this] { run(); }) {}

Worker::~Worker() {
  if (!thread_.joinable()) return;
  drain(Clock::now());
  join();
}

void Worker::run() {
  name_this_thread("worker");
  while (!stop_by_ || (!connections_.empty() && now() < *stop_by_)) {
    const bool ticks = poller_.turn();
    turned_at_.store(now(), std::memory_order_relaxed);
    take_orders();
    if (ticks) {
      buffers.has_slow_peers = false;
      traffic_.hand_over_topics();
      for (const auto& [id, connection] : connections_) connection->guarded(&Connection::on_tick);
    }
    for (const uint64_t id : retired_) load_ -= connections_.erase(id);
    retired_.clear();
  }
  connections_.clear();
}

void Worker::adopt(AcceptedSocket accepted) {
  poller_.post([this, shared = std::make_shared<AcceptedSocket>(std::move(accepted))] {
    take_on(std::move(*shared));
  });
  ++load_;
}

void Worker::take_on(AcceptedSocket accepted) {
  take_orders();
  const uint64_t id = next_id_++;
  try {
    if (retired_.capacity() <= connections_.size()) retired_.reserve(2 * connections_.size() + 1);
    connections_.emplace(id, std::make_unique<Connection>(*this, id, std::move(accepted)));
  } catch (...) {
    --load_;
    return;
  }
  connections_.at(id)->guarded(&Connection::start);
}

void Worker::publish(std::shared_ptr<const Snapshot> snapshot) noexcept {
  const std::lock_guard lock(orders_mutex_);
  ordered_snapshot_.swap(snapshot);
  has_orders_ = true;
  poller_.wake();
}

void Worker::publish(std::shared_ptr<const StoredBytes> stored) noexcept {
  const std::lock_guard lock(orders_mutex_);
  ordered_stored_bytes_.swap(stored);
  has_orders_ = true;
  poller_.wake();
}

void Worker::drain(Clock::time_point deadline) noexcept {
  const std::lock_guard lock(orders_mutex_);
  ordered_stop_ = deadline;
  has_orders_ = true;
  poller_.wake();
}

void Worker::take_orders() {
  if (!has_orders_) return;
  std::unique_lock lock(orders_mutex_);
  has_orders_ = false;
  std::shared_ptr<const Snapshot> next = std::move(ordered_snapshot_);
  std::shared_ptr<const StoredBytes> stored = std::move(ordered_stored_bytes_);
  const std::optional<Clock::time_point> stop = std::exchange(ordered_stop_, std::nullopt);
  lock.unlock();

  if (next) follow(*std::exchange(snapshot_, std::move(next)));
  if (stored) {
    stored_bytes_ = std::move(stored);
    for (const auto& [id, connection] : connections_) connection->forget_verdicts();
  }
  if (stop) {
    stop_by_ = stop;
    for (const auto& [id, connection] : connections_) connection->guarded(&Connection::drain);
  }
}

void Worker::follow(const Snapshot& before) {
  const std::optional<ChangeFilter::Logins> touched =
      change_filter_.touched_by(*before.config, *snapshot_->config);
  for (const auto& [id, connection] : connections_) {
    if (touched && !touched->contains(connection->login())) continue;
    connection->guarded([&](Connection& open) { open.on_reload(before); });
  }
  if (!touched) counters_.forget_homes_not_in(*snapshot_->config->policy);
}

Poller::Task Worker::bind(uint64_t connection, Call call) {
  return [this, connection, call = std::move(call)] {
    take_orders();
    if (const auto found = connections_.find(connection); found != connections_.end())
      found->second->guarded(call);
  };
}

void Worker::post(uint64_t connection, Call call) {
  poller_.post(bind(connection, std::move(call)));
}

void Worker::call_at(Clock::time_point when, uint64_t connection, Call call) {
  poller_.run_at(when, bind(connection, std::move(call)));
}

void Worker::defer(uint64_t connection, Call call) {
  poller_.defer(bind(connection, std::move(call)));
}

}  // namespace tenantry
