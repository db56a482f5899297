// Each client's and each topic's traffic. Workers count with no lock, and one reader takes what they have
// counted, so that all of it is taken once.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "telemetry/counters.h"
#include "tenancy/account_key.h"
#include "tenancy/topics/topic_meter.h"

namespace tenantry {

/// Bytes are the lengths in the frames of Produce requests, and of the brokers' replies to fetches.
struct ClientTraffic {
  int64_t produced_bytes = 0;
  int64_t fetched_bytes = 0;
  int64_t requests = 0;

  bool operator==(const ClientTraffic&) const = default;
};

/// Thread-safe.
class TrafficCounters {
 public:
  /// One client's, on one worker. It lasts until no connection holds it and all of it has been taken.
  struct OfClient {
    Counter produced_bytes;
    Counter fetched_bytes;
    Counter requests;
    std::atomic<int> holders = 0;
    ClientTraffic taken;
  };
  struct Release {
    void operator()(OfClient* counters) const { --counters->holders; }
  };
  using Hold = std::unique_ptr<OfClient, Release>;

  /// Its calls are for its own worker.
  class OfWorker {
   public:
    /// Takes a lock, so a connection asks once.
    Hold of_client(const AccountKey& key);
    TopicMeter& topics() { return counting_; }
    /// Passes the topics' bytes to the reader, unless it has yet to take the last.
    void hand_over_topics() noexcept;

   private:
    friend TrafficCounters;

    TopicMeter counting_;
    std::mutex mutex_;
    TopicMeter handed_over_;
    std::map<AccountKey, OfClient> clients_;
  };

  /// It lasts as long as this.
  OfWorker& add_worker();
  /// Adds the traffic since the last call to `clients`. If it throws, what it has not added stays to be
  /// taken.
  void take_clients(std::map<AccountKey, ClientTraffic>& clients);
  void take_topics(TopicMeter& topics);

 private:
  std::mutex mutex_;
  std::list<OfWorker> workers_;
};

}  // namespace tenantry
