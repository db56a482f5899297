// On a failover listener, a producer must hold nothing that is true of one cluster only: no topic id, no
// leader epoch, and no producer id that the other cluster may have given to another.
#include "base/crypto.h"
#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/hooks.h"

namespace tenantry::hooks {
namespace {

/// A partition's entry cannot be taken out of a request that is streaming. With this in its index it names no
/// partition, so the broker stores nothing, and answers it.
constexpr int32_t no_partition = 1 << 30;

/// Gives deferred batches their index and their error, and drops hints, which hold a leader epoch.
void restore_failed_writes(Context& context, Value& response) {
  for (Value& topic : response["Responses"].edit_items()) {
    const size_t hash = TextHash{}(topic["Name"].text());
    for (Value& entry : topic["PartitionResponses"].edit_items()) {
      if (entry["ErrorCode"].error() == ErrorCode::none) continue;
      entry["CurrentLeader"] = Value::default_of(entry["CurrentLeader"].field());
      const PartitionKey partition{hash, static_cast<int32_t>(entry["Index"].number())};
      const auto deferred = context.exchange.deferred.find(partition);
      if (deferred == context.exchange.deferred.end()) {
        context.session.sequences->doubt(partition);
        continue;
      }
      entry["Index"].set(int64_t{partition.second - no_partition});
      entry["ErrorCode"].set(deferred->second);
      entry["ErrorMessage"].set(
          "This cluster lacks the producer's earlier batches; send again from the oldest.");
    }
  }
  response["NodeEndpoints"].edit_items().clear();
}

}  // namespace

Verdict refuse_on_failover(Context& context, Value& /*request*/) {
  if (!context.session.cluster.may_fail_over) return std::nullopt;
  return refuse_all_but_writes(context.exchange.dialect.key() == Api::list_groups ? Kind::group
                                                                                  : Kind::transaction);
}

void hide_ids_and_epochs(Context& context, Value& response) {
  if (!context.session.cluster.may_fail_over) return;
  for (Value& topic : response["Topics"].edit_items()) {
    topic["TopicId"] = Value::default_of(topic["TopicId"].field());
    for (Value& partition : topic["Partitions"].edit_items()) partition["LeaderEpoch"].set(int64_t{-1});
  }
}

void hand_out_producer_id(Context& context, Value& response) {
  if (context.session.cluster.may_fail_over && response["ErrorCode"].error() == ErrorCode::none)
    response["ProducerId"].set(make_producer_id(crypto::random_bytes(sizeof(int64_t))));
}

void continue_sequence(Context& context, ClusterNameView topic, PartitionKey& partition, BatchHeader& batch) {
  if (partition.second < 0 || partition.second >= no_partition) return;
  // It got its id on another listener.
  if (batch.producer_id() < first_own_producer_id)
    batch.set_producer_id(derive_producer_id(context.principal().home().id(), "", batch.producer_id()));

  const SequenceKey key{partition, batch.producer_id()};
  const auto answer = context.answers.producers.find(key);
  const ProducerSequences::Verdict verdict = context.session.sequences->admit(
      partition, batch, answer != context.answers.producers.end() ? &answer->second : nullptr);
  if (const int64_t* id = std::get_if<int64_t>(&verdict)) {
    if (*id != batch.producer_id()) batch.set_producer_id(*id);
  } else if (const auto* deferred = std::get_if<ProducerSequences::Deferred>(&verdict)) {
    partition.second += no_partition;
    context.exchange.deferred.emplace(partition, deferred->error);
  } else if (auto* wanted = context.look_up<ProducerLookup>()) {
    *wanted = {key, ClusterName(topic)};
  }
}

void inspect_writes(Context& context, Value& response) {
  if (context.session.cluster.may_fail_over) restore_failed_writes(context, response);
  check_duplicates(context, response);
}

}  // namespace tenantry::hooks
