// Caches the table's verdicts on one connection's writes, and renames a Produce request that has only such
// names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "protocol/frame.h"
#include "protocol/output.h"
#include "tenancy/rules/exchange.h"

namespace tenantry {

/// The end of a frame that has only one run of records to come, and then its empty lists of tagged fields.
class ProduceTail {
 public:
  enum class Status : uint8_t { starved, failed, done };

  ProduceTail(size_t records, size_t tags) : records_(records), tags_(tags) {}

  /// These mean what they do in `RecordStream`.
  Status feed(std::string_view& input, Output& output);
  size_t frame_left() const { return records_ + tags_; }
  size_t passable() const { return records_; }
  void passed(size_t size) { records_ -= size; }

 private:
  size_t records_;
  size_t tags_;
};

/// It decides nothing: it repeats the verdicts that the Produce stream got from the table. The stream gets
/// whatever else comes. Its owner must call `forget` whenever one of them may have changed.
class ProduceCache {
 public:
  static constexpr size_t capacity = 100;

  /// Notes the names in a request that the stream has accepted in full, and its topic ids.
  void learn(const Exchange& exchange, std::span<const std::string> topic_ids);
  void forget() { names_ = std::vector<RequestedName>(); }
  bool speaks(Dialect dialect) const { return dialect.version == version_ && !names_.empty(); }

  struct Begun {
    bool wants_reply;
    ProduceTail rest;
  };
  /// Takes a `whole` frame, or the start of one with a single partition. It adds to `exchange.batches`.
  /// Unless it declines, it overwrites `exchange.names`, and appends the frame up to the position of `body`
  /// to `output`, which may borrow from it. With a `session`, the topics' bytes go to its meter, and the
  /// batches to its sequences.
  std::optional<Begun> begin(const RequestHeader& header, Reader& body, bool whole, Exchange& exchange,
                             Output& output, const SessionState* session = nullptr) const;

 private:
  void add(Kind kind, ClientNameView written, ClusterNameView cluster_name);
  const RequestedName* find(Kind kind, ClientNameView written) const;

  std::vector<RequestedName> names_;  // sorted by kind and spelling; a topic id stands for both its names
  int16_t version_ = -1;
};

}  // namespace tenantry
