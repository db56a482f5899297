#include "cluster/producer_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "protocol/frame.h"

namespace tenantry {
namespace {

constexpr int16_t last_single_coordinator = 3;
constexpr int16_t last_fetch_by_name = 12;
constexpr int64_t most_fetched = int64_t{4} << 20U;
/// For followers to copy a batch, without which it cannot be read.
constexpr int64_t replication_wait_ms = 1000;

using Unread = std::map<std::pair<std::string_view, int32_t>, size_t>;

void require_success(const Value& entry, std::string_view what) {
  if (const ErrorCode error = entry["ErrorCode"].error(); error != ErrorCode::none)
    throw std::runtime_error(fmt::format("{} got {}", what, name_of(error)));
}

Value fetch_request(std::span<const LogPosition> positions, const Unread& unread) {
  Value request = new_request(Api::fetch);
  request["MaxWaitMs"].set(replication_wait_ms);
  request["MinBytes"].set(int64_t{1});
  request["MaxBytes"].set(most_fetched);
  Value::List& topics = request["Topics"].edit_items();
  for (const auto& [key, index] : unread) {
    const LogPosition& position = positions[index];
    if (topics.empty() || topics.back()["Topic"].text() != position.topic)
      request["Topics"].append()["Topic"].set(position.topic);
    Value& partition = topics.back()["Partitions"].append();
    partition["Partition"].set(int64_t{position.partition});
    partition["FetchOffset"].set(position.offset);
    partition["PartitionMaxBytes"].set(
        std::clamp<int64_t>(position.likely_size, BatchHeader::size, most_fetched));
  }
  return request;
}

}  // namespace

void IdleClients::with_client(int32_t broker, const std::function<void(BrokerClient&)>& call) {
  const std::shared_ptr<const ClusterView> view = brokers_.view();
  const std::shared_ptr<const Upstream> upstream = brokers_.upstream();
  if (!view->brokers.contains(broker))
    throw std::runtime_error(fmt::format("broker {} is not known", broker));
  std::unique_lock lock(mutex_);
  std::erase_if(idle_, [&](const auto& client) {
    const auto known = view->brokers.find(client.first);
    return client.second.upstream() != upstream || known == view->brokers.end() ||
           known->second.address != client.second.address();
  });
  auto client = idle_.extract(broker);
  lock.unlock();
  if (client.empty()) {
    // Other brokers' questions wait for the same threads, so a silent one may not keep one for long.
    constexpr bool patient = false;
    std::multimap<int32_t, BrokerClient> made;
    client =
        made.extract(made.emplace(std::piecewise_construct, std::tuple(broker),
                                  std::tuple(upstream, view->brokers.at(broker).address, nullptr, patient)));
  }
  call(client.mapped());
  lock.lock();
  idle_.insert(std::move(client));
}

int32_t coordinator_of(BrokerClient& client, const std::string& transaction) {
  Value request = new_request(Api::find_coordinator);
  request["Key"].set(transaction);
  request["KeyType"].set(int64_t{1});
  const Value reply = client.call(Api::find_coordinator, request, last_single_coordinator);
  require_success(reply, "FindCoordinator");
  return static_cast<int32_t>(reply["NodeId"].number());
}

int64_t producer_id_of(BrokerClient& coordinator, const std::string& transaction) {
  Value request = new_request(Api::describe_transactions);
  request["TransactionalIds"].append().set(transaction);
  const Value reply = coordinator.call(Api::describe_transactions, request);
  const Value& state = reply["TransactionStates"].items().at(0);
  if (state["ErrorCode"].error() == ErrorCode::transactional_id_not_found) return -1;
  require_success(state, "DescribeTransactions");
  return state["ProducerId"].number();
}

ProducerStates describe_generations(BrokerClient& leader, const std::string& topic, int32_t partition,
                                    int64_t producer_id) {
  Value request = new_request(Api::describe_producers);
  Value& wanted = request["Topics"].append();
  wanted["Name"].set(topic);
  wanted["PartitionIndexes"].append().set(int64_t{partition});
  const Value reply = leader.call(Api::describe_producers, request);
  const Value& answer = reply["Topics"].items().at(0)["Partitions"].items().at(0);
  ProducerStates found{answer["ErrorCode"].error()};
  for (const Value& producer : answer["ActiveProducers"].items()) {
    const int64_t id = producer["ProducerId"].number();
    if (!is_generation_of(id, producer_id)) continue;
    found.states.push_back({id, static_cast<int16_t>(producer["ProducerEpoch"].number()),
                            static_cast<int32_t>(producer["LastSequence"].number())});
  }
  return found;
}

std::vector<std::optional<BatchHeader>> read_batch_headers(BrokerClient& leader,
                                                           std::span<const LogPosition> positions) {
  std::vector<std::optional<BatchHeader>> headers(positions.size());
  Unread unread;
  for (size_t index = 0; index < positions.size(); ++index)
    unread.emplace(std::pair<std::string_view, int32_t>(positions[index].topic, positions[index].partition),
                   index);
  // Only a reply's first batch is sure to come whatever its size, so this can take several rounds.
  while (!unread.empty()) {
    const size_t before = unread.size();
    const Value reply = leader.call(Api::fetch, fetch_request(positions, unread), last_fetch_by_name);
    for (const Value& topic : reply["Responses"].items()) {
      for (const Value& partition : topic["Partitions"].items()) {
        const auto wanted =
            unread.find({topic["Topic"].text(), static_cast<int32_t>(partition["PartitionIndex"].number())});
        if (wanted == unread.end()) continue;
        if (partition["ErrorCode"].error() != ErrorCode::offset_out_of_range) {
          require_success(partition, "Fetch");
          if (partition["Records"].text().empty()) continue;
          const std::optional<BatchHeader> header = BatchHeader::at_start_of(partition["Records"].text());
          if (header && header->base_offset() == positions[wanted->second].offset)
            headers[wanted->second] = header;
        }
        unread.erase(wanted);
      }
    }
    if (unread.size() == before) throw std::runtime_error("the batch cannot be read yet");
  }
  return headers;
}

}  // namespace tenantry
