// Lets an idempotent producer go on where its sequence has a gap, since what is missing went to another
// cluster.
//
// A broker refuses a gap, and some clients never recover from that. But it takes any sequence from an id that
// it has not seen. So after a gap, the batches of that partition get the next generation of the producer's
// id, which differs from it in the lowest bits. The partition's leader knows which generations there are.
// Replicas therefore need not agree on anything, and a batch that is sent again meets its first copy.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "protocol/errors.h"
#include "protocol/record_batch.h"

namespace tenantry {

/// A partition within one connection: the hash of its topic's cluster name or id, and its index.
using PartitionKey = std::pair<size_t, int32_t>;
/// A partition, and a producer's id in its first generation.
using SequenceKey = std::pair<PartitionKey, int64_t>;

/// A broker forgets a generation a day after its last write, and it is then used again.
inline constexpr int64_t producer_generations = 4096;
inline bool is_generation_of(int64_t id, int64_t first) {
  return static_cast<uint64_t>(id ^ first) < producer_generations;
}

/// What a broker knows of one producer's generations on a partition.
struct ProducerStates {
  struct State {
    int64_t id;
    int16_t epoch;
    int32_t last_sequence;
  };

  ErrorCode error = ErrorCode::none;
  std::vector<State> states{};
};

/// For one connection.
class ProducerSequences {
 public:
  struct NeedsStates {};
  /// The client must send the batch again.
  struct Deferred {
    ErrorCode error;
  };
  /// Or the id to send it under.
  using Verdict = std::variant<NeedsStates, Deferred, int64_t>;

  /// `client_keeps_order` says that it never sends a batch while an earlier one awaits another broker's
  /// reply.
  explicit ProducerSequences(bool client_keeps_order) : client_keeps_order_(client_keeps_order) {}

  /// `known` is null until `NeedsStates` has asked for it, and nothing changes then.
  Verdict admit(PartitionKey partition, const BatchHeader& batch, const ProducerStates* known);
  /// Whether `admit` would leave the batch as it is, with no more ado.
  bool passes(PartitionKey partition, const BatchHeader& batch) const;
  /// A write has failed, so the producer may go elsewhere and come back with a gap.
  void doubt(PartitionKey partition);

  /// Set by a batch that the broker takes whatever its sequence. If it failed and the next were stored, the
  /// client would take both for stored. So no write may follow before its reply.
  bool must_await_reply() const { return must_await_reply_; }
  void note_all_answered() { must_await_reply_ = false; }
  size_t size() const { return sequences_.size(); }

 private:
  struct Sequence {
    int16_t epoch;
    int32_t last_begun;
    int32_t next;
    std::optional<int64_t> id;  // absent while it is in doubt
  };

  std::map<SequenceKey, Sequence> sequences_;
  bool client_keeps_order_;
  bool must_await_reply_ = false;
};

}  // namespace tenantry
