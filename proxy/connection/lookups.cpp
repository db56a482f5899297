#include "proxy/connection/lookups.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

using Done = std::function<void(LookupResult)>;
using Failed = std::function<void(const std::string& fault)>;

/// Each broker has a queue of its own, so a silent one holds up no other's.
void ask_broker(const Asker& asker, int32_t broker, std::function<void(BrokerClient&)> call,
                const Failed& failed) {
  const auto run = [&cluster = asker.cluster, broker, call = std::move(call), failed] {
    try {
      cluster.clients.with_client(broker, call);
    } catch (const std::exception& error) {
      failed(error.what());
    }
  };
  const std::string queue = fmt::format("{} {}", asker.cluster_name, broker);
  if (!asker.services.pools.producers.submit(queue, {run, asker.presence}))
    failed(fmt::format("too many questions wait for broker {}", broker));
}

void look_up_topics(const Asker& asker, const Ask& ask, Done done) {
  const auto answered = [ids = ask.topic_ids, listing = ask.topic_list,
                         done = std::move(done)](const TopicDirectory::Answer& answer) {
    if (!answer.fault.empty()) return done({.fault = "cannot look topics up: " + answer.fault});
    done({{.topic_ids = {ids.begin(), ids.end()}, .topic_list = listing ? answer.topics : nullptr}});
  };
  asker.cluster.topics.ask({ask.topic_ids, ask.topic_list, asker.broker, answered, asker.home});
}

void look_up_transaction(const Asker& asker, const std::string& transaction, Done done) {
  const auto answer = [transaction, done = std::move(done)](TransactionState state) {
    done({{.transactions = {{transaction, std::move(state)}}}});
  };
  const Failed failed = [answer](const std::string& fault) { answer({.fault = fault}); };
  const auto describe = [transaction, answer](BrokerClient& coordinator) {
    answer({producer_id_of(coordinator, transaction)});
  };
  ask_broker(
      asker, asker.broker,
      [=](BrokerClient& client) { ask_broker(asker, coordinator_of(client, transaction), describe, failed); },
      failed);
}

void look_up_batches(const Asker& asker, const std::vector<BatchPlace>& places, const Done& done) {
  const auto read = [places, done](BrokerClient& leader) {
    std::vector<LogPosition> positions;
    positions.reserve(places.size());
    for (const BatchPlace& place : places)
      positions.push_back({place.cluster_name, place.partition.second, place.offset, place.likely_size});
    const std::vector<std::optional<BatchHeader>> headers = read_batch_headers(leader, positions);
    LookupResult result;
    for (size_t index = 0; index < places.size(); ++index)
      result.answers.stored_batches.emplace(places[index].partition, headers[index]);
    done(std::move(result));
  };
  ask_broker(asker, asker.broker, read, [done](const std::string& fault) {
    done({.fault = "cannot check that the broker stored its write: " + fault});
  });
}

}  // namespace

void start_lookup(const Asker& asker, const Ask& ask, Done done) {
  if (!ask.topic_ids.empty() || ask.topic_list) return look_up_topics(asker, ask, std::move(done));
  if (!ask.transaction.empty()) return look_up_transaction(asker, ask.transaction, std::move(done));
  if (!ask.stored_batches.empty()) return look_up_batches(asker, ask.stored_batches, done);
  // Clearing a deletion starts it, so it waits until nothing else can stop the request.
  asker.services.steward->clear_deletions(
      asker.cluster_name, ask.deletions,
      [done = std::move(done)](const Hindrances& hindrances) { done({{.deletions = hindrances}}); });
}

}  // namespace tenantry
