// One I/O thread and the connections that live on it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_map>
#include <vector>

#include "proxy/connection/poller.h"
#include "proxy/connection/relay.h"
#include "proxy/services/change_filter.h"
#include "proxy/services/services.h"

namespace tenantry {

class Connection;

class Worker {
 public:
  using Call = std::function<void(Connection&)>;

  Worker(Services& services, std::shared_ptr<const Snapshot> snapshot);
  ~Worker();

  // From any thread.
  size_t load() const { return load_.load(std::memory_order_relaxed); }
  /// When its loop last came round, which it does four times a second even when idle.
  Clock::time_point turned_at() const { return turned_at_.load(std::memory_order_relaxed); }
  void adopt(AcceptedSocket accepted);
  /// It allocates nothing, so a policy that takes access away cannot be lost on the way.
  void publish(std::shared_ptr<const Snapshot> snapshot) noexcept;
  void publish(std::shared_ptr<const StoredBytes> stored) noexcept;
  /// Lets requests in flight finish, closes each connection as they do, and ends the thread by `deadline`.
  void drain(Clock::time_point deadline) noexcept;
  void join() { thread_.join(); }
  /// Does nothing if the connection has gone by then. The same holds for the two below.
  void post(uint64_t connection, Call call);

  // From the worker's own thread.
  /// Call before a connection's turn, so that a request which follows a change is judged by it, even where
  /// both wake the thread together.
  void take_orders();
  void call_at(Clock::time_point when, uint64_t connection, Call call);
  void defer(uint64_t connection, Call call);
  void retire(uint64_t connection) noexcept { retired_.push_back(connection); }

  Services& services() const { return services_; }
  ThreadCounters& counters() const { return counters_; }
  TrafficCounters::OfWorker& traffic() const { return traffic_; }
  const Snapshot& snapshot() const { return *snapshot_; }
  const std::shared_ptr<const Snapshot>& shared_snapshot() const { return snapshot_; }
  const std::shared_ptr<const StoredBytes>& stored_bytes() const { return stored_bytes_; }
  Poller& poller() { return poller_; }
  Clock::time_point now() const { return poller_.now(); }

  std::span<char> buffer() { return buffers.input(); }

  RelayBuffers buffers;

 private:
  Poller::Task bind(uint64_t connection, Call call);
  void run();
  void follow(const Snapshot& before);
  void take_on(AcceptedSocket accepted);

  Services& services_;
  ThreadCounters& counters_;
  TrafficCounters::OfWorker& traffic_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::shared_ptr<const StoredBytes> stored_bytes_;
  Poller poller_;
  std::unordered_map<uint64_t, std::unique_ptr<Connection>> connections_;
  ChangeFilter change_filter_;
  std::vector<uint64_t> retired_;  // has room for every connection
  uint64_t next_id_ = 0;
  std::atomic<size_t> load_ = 0;
  std::atomic<Clock::time_point> turned_at_ = Clock::now();
  std::optional<Clock::time_point> stop_by_;

  std::atomic<bool> has_orders_ = false;
  std::mutex orders_mutex_;
  std::shared_ptr<const Snapshot> ordered_snapshot_;
  std::shared_ptr<const StoredBytes> ordered_stored_bytes_;
  std::optional<Clock::time_point> ordered_stop_;

  std::thread thread_;
};

}  // namespace tenantry
