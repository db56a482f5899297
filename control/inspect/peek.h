// Reads a bounded number of a topic's messages, without joining a group.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

struct PeekQuery {
  std::string topic;
  std::optional<int32_t> partition;
  std::optional<int64_t> from_offset;  // each bound is inclusive
  std::optional<int64_t> to_offset;
  std::optional<int64_t> from_time;  // milliseconds since 1970
  std::optional<int64_t> to_time;
  std::string text;     // in the key, the value or a header's value
  std::string pattern;  // the same, for a regular expression in RE2's dialect
  bool newest = false;  // the last `limit` messages, rather than the first
  size_t limit = 20;
};

struct PeekedMessage {
  int32_t partition = 0;
  int64_t offset = 0;
  int64_t time = 0;
  std::optional<std::string> key;
  std::optional<std::string> value;
  size_t value_size = 0;  // more than the value's size if it was cut short
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
  bool key_was_cut = false;
  std::set<size_t> cut_headers{};  // the positions of those whose name or value was cut short
  bool lacks_headers = false;      // it has more than these, or may have
};

struct PeekResult {
  std::vector<PeekedMessage> messages;
  size_t scanned = 0;
  std::string stopped_by;  // empty if the whole range was read; else `limit`, `time`, `scan` or `size`
  /// Those on which a transaction is open, so that their latest records cannot be read yet.
  std::vector<int32_t> open_partitions{};
};

/// Committed messages only. Blocks for a few seconds at most. Throws std::invalid_argument for a query that
/// cannot be met, and std::runtime_error if the cluster cannot answer; both name the cause in one line.
PeekResult peek(ClusterAdmin& cluster, const PeekQuery& query);

}  // namespace tenantry
