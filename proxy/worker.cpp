#include "proxy/worker.h"

#include "proxy/connection.h"

namespace tenantry {
namespace {

/// Deadlines are checked in one sweep, which keeps timers off the data path.
constexpr std::chrono::milliseconds tick_interval{250};

}  // namespace

Worker::Worker(Services& services, std::shared_ptr<const Snapshot> snapshot)
    : services_(services),
      counters_(services.metrics.add_thread()),
      snapshot_(std::move(snapshot)),
      buffer_(std::make_unique_for_overwrite<char[]>(Channel::buffer_size)),
      thread_([this] { run(); }) {}

Worker::~Worker() {
  if (!thread_.joinable()) return;
  drain(Clock::now());
  join();
}

void Worker::run() {
  tick();
  while (!stop_by_ || (!connections_.empty() && now() < *stop_by_)) {
    poller_.turn();
    turned_at_.store(now(), std::memory_order_relaxed);
    for (const uint64_t id : retired_) load_ -= connections_.erase(id);
    retired_.clear();
  }
  connections_.clear();
}

void Worker::tick() {
  for (const auto& [id, connection] : connections_) connection->on_tick();
  poller_.run_at(now() + tick_interval, [this] { tick(); });
}

void Worker::adopt(Arrival arrival) {
  ++load_;
  poller_.post([this, shared = std::make_shared<Arrival>(std::move(arrival))] {
    const uint64_t id = next_id_++;
    connections_.emplace(id, std::make_unique<Connection>(*this, id, std::move(*shared)))
        .first->second->start();
  });
}

void Worker::publish(std::shared_ptr<const Snapshot> snapshot) {
  poller_.post([this, next = std::move(snapshot)] {
    const std::shared_ptr<const Snapshot> before = std::exchange(snapshot_, next);
    for (const auto& [id, connection] : connections_) connection->on_reload(*before);
    counters_.forget_homes_not_in(*snapshot_->config->policy);
  });
}

void Worker::drain(Clock::time_point deadline) {
  poller_.post([this, deadline] {
    stop_by_ = deadline;
    for (const auto& [id, connection] : connections_) connection->drain();
  });
}

Poller::Task Worker::bind(uint64_t connection, Call call) {
  return [this, connection, call = std::move(call)] {
    if (const auto found = connections_.find(connection); found != connections_.end()) call(*found->second);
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
