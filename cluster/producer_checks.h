// What the proxy asks brokers about its clients' producers. Each call blocks, and throws std::runtime_error.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/broker_watch.h"
#include "cluster/connection/broker_client.h"
#include "protocol/record_batch.h"
#include "tenancy/topics/producer_sequences.h"

namespace tenantry {

/// Keeps each broker's clients between calls. Thread-safe.
class IdleClients {
 public:
  explicit IdleClients(const BrokerWatch& brokers) : brokers_(brokers) {}

  void with_client(int32_t broker, const std::function<void(BrokerClient&)>& call);

 private:
  const BrokerWatch& brokers_;
  std::mutex mutex_;
  std::multimap<int32_t, BrokerClient> idle_;
};

int32_t coordinator_of(BrokerClient& client, const std::string& transaction);
/// -1 for a transactional id that the coordinator does not have.
int64_t producer_id_of(BrokerClient& coordinator, const std::string& transaction);

ProducerStates describe_generations(BrokerClient& leader, const std::string& topic, int32_t partition,
                                    int64_t producer_id);

struct LogPosition {
  std::string topic;
  int32_t partition;
  int64_t offset;
  int64_t likely_size;
};
/// For each position, the header of the batch that begins there; nothing if none does any more.
std::vector<std::optional<BatchHeader>> read_batch_headers(BrokerClient& leader,
                                                           std::span<const LogPosition> positions);

}  // namespace tenantry
