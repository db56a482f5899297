#include "tenancy/topics/producer_sequences.h"

#include <algorithm>
#include <limits>
#include <set>

namespace tenantry {
namespace {

/// More records than a producer can have in flight on a partition.
constexpr int32_t most_in_flight = 1 << 22;
constexpr size_t most_sequences = 100'000;

/// Sequences wrap round to zero.
int32_t wrapped(int64_t sequence) {
  return static_cast<int32_t>(sequence & std::numeric_limits<int32_t>::max());
}

/// The generation in which the batch comes next, or may have been stored already.
std::optional<int64_t> find_continued(const ProducerStates& known, const BatchHeader& batch) {
  std::optional<int64_t> id;
  int32_t nearest = most_in_flight;
  for (const ProducerStates::State& state : known.states) {
    const int32_t behind = wrapped(int64_t{state.last_sequence} + 1 - batch.base_sequence());
    if (state.epoch != batch.producer_epoch() || behind >= nearest) continue;
    nearest = behind;
    id = state.id;
  }
  return id;
}

/// With none left it gives the first, and the broker refuses the gap.
int64_t find_unused(const ProducerStates& known, int64_t first) {
  std::set<int64_t> used;
  for (const ProducerStates::State& state : known.states) used.insert(state.id);
  for (int64_t generation = 0; generation < producer_generations; ++generation) {
    if (!used.contains(first ^ generation)) return first ^ generation;
  }
  return first;
}

}  // namespace

ProducerSequences::Verdict ProducerSequences::admit(PartitionKey partition, const BatchHeader& batch,
                                                    const ProducerStates* known) {
  const SequenceKey key{partition, batch.producer_id()};
  const int32_t first = batch.base_sequence();
  Sequence now{batch.producer_epoch(), first, wrapped(int64_t{first} + batch.record_count()), std::nullopt};
  const auto found = sequences_.find(key);
  const Sequence* before =
      found != sequences_.end() && found->second.epoch == now.epoch ? &found->second : nullptr;

  if (before != nullptr && before->id && before->next == first) {
    now.id = before->id;
  } else if (first == 0) {
    now.id = key.second;
    must_await_reply_ = true;
  } else if (known == nullptr) {
    return NeedsStates{};
  } else if (known->error == ErrorCode::none) {
    now.id = find_continued(*known, batch);
    // The gap may be a batch that is still on its way to a former leader. It is not if the client has gone
    // back, since clients send again from their oldest batch on.
    const bool is_oldest = before != nullptr ? wrapped(int64_t{before->last_begun} - first) < most_in_flight
                                             : client_keeps_order_;
    if (!now.id && is_oldest) {
      now.id = find_unused(*known, key.second);
      must_await_reply_ = true;
    }
  }

  if (found != sequences_.end()) {
    found->second = now;
  } else {
    if (sequences_.size() >= most_sequences) {
      sequences_.erase(sequences_.begin());
      client_keeps_order_ = false;  // a batch with no entry may now be any
    }
    sequences_.emplace(key, now);
  }
  if (now.id) return *now.id;
  return Deferred{known->error != ErrorCode::none ? known->error : ErrorCode::not_leader_or_follower};
}

bool ProducerSequences::passes(PartitionKey partition, const BatchHeader& batch) const {
  const auto found = sequences_.find({partition, batch.producer_id()});
  return found != sequences_.end() && found->second.id == batch.producer_id() &&
         found->second.epoch == batch.producer_epoch() && found->second.next == batch.base_sequence();
}

void ProducerSequences::doubt(PartitionKey partition) {
  for (auto entry = sequences_.lower_bound({partition, 0});
       entry != sequences_.end() && entry->first.first == partition; ++entry)
    entry->second.id.reset();
}

}  // namespace tenantry
