#include "proxy/connection/lookups.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

using Done = std::function<void(LookupResult)>;
using Failed = std::function<void(const std::string& fault)>;

/// Each broker has a queue of its own, so a silent one holds up no other's.
void ask_broker(const LookupOrigin& origin, int32_t broker, std::function<void(BrokerClient&)> call,
                const Failed& failed) {
  const auto run = [&cluster = origin.cluster, broker, call = std::move(call), failed] {
    try {
      cluster.clients.with_client(broker, call);
    } catch (const std::exception& error) {
      failed(error.what());
    }
  };
  const std::string queue = fmt::format("{} {}", origin.cluster_name, broker);
  if (!origin.services.pools.producers.submit(queue, {run, origin.presence}))
    failed(fmt::format("too many questions wait for broker {}", broker));
}

void look_up_topics(const LookupOrigin& origin, const Lookup& lookup, Done done) {
  const auto answered = [ids = lookup.topic_ids, listing = lookup.topic_list,
                         done = std::move(done)](const TopicDirectory::Answer& answer) {
    if (!answer.fault.empty()) return done({.fault = "cannot look topics up: " + answer.fault});
    done({{.topic_ids = {ids.begin(), ids.end()}, .topic_list = listing ? answer.topics : nullptr}});
  };
  origin.cluster.topics.ask({lookup.topic_ids, lookup.topic_list, origin.broker, answered, origin.home});
}

void look_up_transaction(const LookupOrigin& origin, const std::string& transaction, Done done) {
  const auto answer = [transaction, done = std::move(done)](TransactionState state) {
    done({{.transactions = {{transaction, std::move(state)}}}});
  };
  const Failed failed = [answer](const std::string& fault) { answer({.fault = fault}); };
  const auto describe = [transaction, answer](BrokerClient& coordinator) {
    answer({producer_id_of(coordinator, transaction)});
  };
  ask_broker(
      origin, origin.broker,
      [=](BrokerClient& client) {
        ask_broker(origin, coordinator_of(client, transaction), describe, failed);
      },
      failed);
}

void look_up_batches(const LookupOrigin& origin, const std::vector<BatchPlace>& places, const Done& done) {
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
  ask_broker(origin, origin.broker, read, [done](const std::string& fault) {
    done({.fault = "cannot check that the broker stored its write: " + fault});
  });
}

}  // namespace

void start_lookup(const LookupOrigin& origin, const Lookup& lookup, Done done) {
  if (!lookup.topic_ids.empty() || lookup.topic_list) return look_up_topics(origin, lookup, std::move(done));
  if (!lookup.transaction.empty()) return look_up_transaction(origin, lookup.transaction, std::move(done));
  if (!lookup.stored_batches.empty()) return look_up_batches(origin, lookup.stored_batches, done);
  // Clearing a deletion starts it, so it waits until nothing else can stop the request.
  origin.services.control_plane->clear_deletions(
      origin.cluster_name, lookup.deletions,
      [done = std::move(done)](const DeletionBlockers& blockers) { done({{.deletions = blockers}}); });
}

}  // namespace tenantry
