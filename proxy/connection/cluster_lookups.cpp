#include "proxy/connection/cluster_lookups.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

using Failed = std::function<void(const std::string& fault)>;

/// Each broker has a queue of its own, so a silent one holds up no other's.
void ask_broker(const ClusterLookups::Origin& origin, int32_t broker, std::function<void(BrokerClient&)> call,
                const Failed& failed) {
  const auto run = [&cluster = origin.cluster, broker, call = std::move(call), failed] {
    try {
      cluster.clients.with_client(broker, call);
    } catch (const std::exception& error) {
      failed(error.what());
    }
  };
  const std::string queue = fmt::format("{} {}", origin.cluster.name, broker);
  if (!origin.services.pools.producers.submit(queue, {run, origin.presence}))
    failed(fmt::format("too many questions wait for broker {}", broker));
}

}  // namespace

void ClusterLookups::find_topics(const TopicLookup& lookup, Done<std::shared_ptr<const TopicList>> done) {
  const auto answered = [whole_list = lookup.whole_list,
                         done = std::move(done)](const TopicDirectory::Answer& answer) {
    done(whole_list ? answer.topics : nullptr, answer.fault);
  };
  origin_.cluster.topics.ask({lookup.ids, lookup.whole_list, origin_.broker, answered, origin_.home});
}

void ClusterLookups::find_producer_id(const std::string& transaction, Done<int64_t> done) {
  const Failed failed = [done](const std::string& fault) { done(-1, fault); };
  const auto describe = [transaction, done = std::move(done)](BrokerClient& coordinator) {
    done(producer_id_of(coordinator, transaction), {});
  };
  const auto find_coordinator = [origin = origin_, transaction, describe, failed](BrokerClient& client) {
    ask_broker(origin, coordinator_of(client, transaction), describe, failed);
  };
  ask_broker(origin_, origin_.broker, find_coordinator, failed);
}

void ClusterLookups::read_batch_headers(const std::vector<BatchPlace>& places,
                                        Done<std::vector<std::optional<BatchHeader>>> done) {
  std::vector<LogPosition> positions;
  positions.reserve(places.size());
  for (const BatchPlace& place : places)
    positions.push_back({place.cluster_name.text(), place.partition.second, place.offset, place.likely_size});
  const Failed failed = [done](const std::string& fault) { done({}, fault); };
  const auto read = [positions = std::move(positions), done = std::move(done)](BrokerClient& leader) {
    done(tenantry::read_batch_headers(leader, positions), {});
  };
  ask_broker(origin_, origin_.broker, read, failed);
}

void ClusterLookups::describe_producers(const ProducerLookup& lookup, Done<ProducerStates> done) {
  const Failed failed = [done](const std::string& fault) { done({}, fault); };
  const auto describe = [lookup, done = std::move(done)](BrokerClient& leader) {
    const auto& [partition, producer_id] = lookup.key;
    done(describe_generations(leader, lookup.cluster_name.text(), partition.second, producer_id), {});
  };
  ask_broker(origin_, origin_.broker, describe, failed);
}

void ClusterLookups::list_groups(Failed done) {
  const auto run = [&lister = origin_.cluster.group_lister, since = Clock::now(), asker = origin_.presence,
                    done] {
    try {
      lister.refresh(since, asker);
    } catch (const std::exception& error) {
      return done(error.what());
    }
    done({});
  };
  if (!origin_.services.pools.producers.submit(origin_.cluster.name + " groups", {run, origin_.presence}))
    done("too many requests wait for that");
}

void ClusterLookups::clear_deletions(const DeletionLookup& lookup,
                                     std::function<void(const DeletionBlockers&)> done) {
  std::vector<std::string> topics;
  topics.reserve(lookup.cluster_names.size());
  for (const ClusterName& name : lookup.cluster_names) topics.push_back(name.text());
  origin_.services.control_plane->clear_deletions(origin_.cluster.name, std::move(topics), std::move(done));
}

void ClusterLookups::change_team(const TeamCall& call,
                                 std::function<void(std::shared_ptr<const Value>)> done) {
  origin_.services.control_plane->change_team(call, origin_.peer.text(), origin_.presence, done);
}

}  // namespace tenantry
