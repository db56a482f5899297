// The committed records in what a fetch gives for one partition, decoded one at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/records/decompressor.h"

namespace tenantry {

using NullableBytes = std::optional<std::string_view>;

struct FetchedRecord {
  enum class Extent : uint8_t {
    whole,
    cut,         // it is too large, and only its start has been kept
    unreadable,  // it stands for the rest of a batch
    gap          // it stands for offsets that have no record to give
  };

  /// The first `most`, in order.
  std::vector<std::pair<std::string_view, NullableBytes>> headers(size_t most = SIZE_MAX) const;
  /// About the memory that it takes, or that a producer's copy does.
  size_t memory() const { return 512 + body.size() + 128 * header_count; }

  Extent extent = Extent::whole;
  int64_t offset = 0;
  int64_t next_offset = 0;
  int64_t time = -1;
  std::string fault;  // why it is not whole; empty for a gap that has lost nothing
  NullableBytes key;
  NullableBytes value;
  size_t value_size = 0;
  size_t header_count = 0;
  std::string_view header_bytes;
  std::vector<char> body;  // what the views point into, so a record may be moved but not copied
};

class RecordReader {
 public:
  using AbortedTransactions = std::multimap<int64_t, int64_t>;  // from first offset to producer id

  /// The last batch in `batches` may be cut short. Records before `from` are passed over.
  RecordReader(std::string batches, AbortedTransactions aborted, int64_t from, size_t largest_record);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;

  /// Nothing at the end, and also after a few megabytes that held no record to give.
  std::optional<FetchedRecord> next();
  bool is_done() const { return is_done_; }
  /// Where to fetch from, to go on without this reader.
  int64_t position() const { return position_; }
  size_t memory() const;

 private:
  struct Batch {
    int64_t first_offset = 0;
    int64_t last_offset = 0;
    int64_t time = 0;
    bool has_append_time = false;
    int32_t records_left = 0;
  };

  void open_next_batch();
  void open_batch(int64_t first_offset, std::string_view bytes);
  void open_message(int64_t offset, std::string_view bytes);
  void close_batch();
  std::optional<FetchedRecord> read_record();
  std::optional<FetchedRecord> read_message();
  std::string_view take_some(size_t most);
  int64_t take_varint();

  const std::string batches_;
  const size_t largest_record_;
  std::string_view unopened_;
  AbortedTransactions aborted_;
  std::set<int64_t> aborting_;  // producer ids
  int64_t position_;
  bool is_done_ = false;

  Batch batch_{.last_offset = -1};
  std::unique_ptr<Decompressor> decompressor_;
  std::vector<char> scratch_;
  std::string_view inflated_;
  size_t taken_ = 0;
  size_t to_skip_ = 0;

  // For the formats before Kafka 0.11.
  std::string inflated_messages_;
  std::string_view messages_;
};

}  // namespace tenantry
