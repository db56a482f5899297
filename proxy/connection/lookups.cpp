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

void start(const LookupOrigin& origin, const TopicLookup& lookup, Done done) {
  const auto answered = [ids = lookup.ids, listing = lookup.whole_list,
                         done = std::move(done)](const TopicDirectory::Answer& answer) {
    if (!answer.fault.empty()) return done({.fault = "cannot look topics up: " + answer.fault});
    done({{.topic_ids = {ids.begin(), ids.end()}, .topic_list = listing ? answer.topics : nullptr}});
  };
  origin.cluster.topics.ask({lookup.ids, lookup.whole_list, origin.broker, answered, origin.home});
}

void start(const LookupOrigin& origin, const TransactionLookup& lookup, Done done) {
  const std::string& transaction = lookup.cluster_name;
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

void start(const LookupOrigin& origin, const BatchLookup& lookup, const Done& done) {
  const auto read = [places = lookup.places, done](BrokerClient& leader) {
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

void start(const LookupOrigin& origin, const DeletionLookup& lookup, Done done) {
  origin.services.control_plane->clear_deletions(
      origin.cluster_name, lookup.cluster_names,
      [done = std::move(done)](const DeletionBlockers& blockers) { done({{.deletions = blockers}}); });
}

}  // namespace

void start_lookup(const LookupOrigin& origin, const Lookup& lookup, Done done) {
  std::visit([&](const auto& wanted) { start(origin, wanted, std::move(done)); }, lookup);
}

}  // namespace tenantry
