#include "telemetry/traffic_counters.h"

#include <iterator>

namespace tenantry {

TrafficCounters::Hold TrafficCounters::OfWorker::of_client(const AccountKey& key) {
  const std::lock_guard lock(mutex_);
  OfClient& counters = clients_[key];
  ++counters.holders;
  return Hold(&counters);
}

void TrafficCounters::OfWorker::hand_over_topics() noexcept {
  if (counting_.topics().empty()) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && handed_over_.topics().empty()) handed_over_.swap(counting_);
}

TrafficCounters::OfWorker& TrafficCounters::add_worker() {
  const std::lock_guard lock(mutex_);
  return workers_.emplace_back();
}

void TrafficCounters::take_clients(std::map<AccountKey, ClientTraffic>& clients) {
  const auto count_of = [](const Counter& counter) { return static_cast<int64_t>(counter.value()); };
  const std::lock_guard lock(mutex_);
  for (OfWorker& worker : workers_) {
    const std::lock_guard worker_lock(worker.mutex_);
    for (auto entry = worker.clients_.begin(); entry != worker.clients_.end();) {
      OfClient& counters = entry->second;
      const bool is_final = counters.holders == 0;  // first, since its last holder may still be counting
      const ClientTraffic total{count_of(counters.produced_bytes), count_of(counters.fetched_bytes),
                                count_of(counters.requests)};
      if (total != counters.taken) {
        ClientTraffic& sum = clients[entry->first];
        sum.produced_bytes += total.produced_bytes - counters.taken.produced_bytes;
        sum.fetched_bytes += total.fetched_bytes - counters.taken.fetched_bytes;
        sum.requests += total.requests - counters.taken.requests;
        counters.taken = total;
      }
      entry = is_final ? worker.clients_.erase(entry) : std::next(entry);
    }
  }
}

void TrafficCounters::take_topics(TopicMeter& topics) {
  const std::lock_guard lock(mutex_);
  for (OfWorker& worker : workers_) {
    TopicMeter taken;
    std::unique_lock worker_lock(worker.mutex_);
    taken.swap(worker.handed_over_);
    worker_lock.unlock();
    for (const auto& [name, bytes] : taken.topics()) topics.add(name, bytes);
  }
}

}  // namespace tenantry
