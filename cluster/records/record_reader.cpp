#include "cluster/records/record_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/wire.h"

namespace tenantry {
namespace {

using Extent = FetchedRecord::Extent;

constexpr unsigned codec_bits = 0x07;
constexpr unsigned append_time_bit = 0x08;
constexpr unsigned transactional_bit = 0x10;
constexpr unsigned control_bit = 0x20;
constexpr size_t magic_position = 4;  // after the offset and the length, in every format

constexpr size_t scratch_size = size_t{64} << 10U;
constexpr size_t most_skipped_at_once = size_t{4} << 20U;
constexpr size_t kept_of_a_cut_record = size_t{256} << 10U;
constexpr size_t most_headers = 100'000;  // as in librdkafka

void require_sound(bool holds) {
  if (!holds) throw UnreadableBatch("a record in it is malformed");
}

template <typename NextByte>
int64_t zigzag_varint(NextByte next_byte) {
  uint64_t bits = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(next_byte());
    bits |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
  }
  throw UnreadableBatch("a number in it is malformed");
}

int64_t varint_in(Reader& reader) {
  return zigzag_varint([&] { return reader.number<uint8_t>(); });
}

NullableBytes bytes_in(Reader& reader, int64_t size) {
  return size < 0 ? NullableBytes{} : reader.take(static_cast<size_t>(size));
}

int64_t wrapping_sum(int64_t one, int64_t other) {
  return static_cast<int64_t>(static_cast<uint64_t>(one) + static_cast<uint64_t>(other));
}

void parse_whole(FetchedRecord& record) {
  Reader body(std::string_view(record.body.data(), record.body.size()));
  record.key = bytes_in(body, varint_in(body));
  record.value = bytes_in(body, varint_in(body));
  record.value_size = record.value.value_or("").size();
  const int64_t count = varint_in(body);
  require_sound(body.ok() && count >= 0);
  record.header_count = std::min(static_cast<size_t>(count), most_headers);
  const size_t start = body.position();
  for (size_t index = 0; index < record.header_count; ++index) {
    require_sound(bytes_in(body, varint_in(body)).has_value());
    bytes_in(body, varint_in(body));
    require_sound(body.ok());
  }
  record.header_bytes = body.since(start);
  if (std::cmp_less_equal(count, most_headers)) return;
  record.extent = Extent::cut;
  record.fault = fmt::format("the record has {} headers, and the limit is {}", count, most_headers);
}

void parse_start(FetchedRecord& record) {
  Reader body(std::string_view(record.body.data(), record.body.size()));
  const auto at_hand = [&](int64_t size) {
    return bytes_in(body, std::min(size, static_cast<int64_t>(body.left())));
  };
  record.key = at_hand(varint_in(body));
  const int64_t size = varint_in(body);
  if (!body.ok()) return;
  record.value = at_hand(size);
  record.value_size = static_cast<size_t>(std::max<int64_t>(size, 0));
}

std::string too_large(size_t size, size_t limit) {
  return fmt::format("the record is too large: it has {} bytes, and the limit is {} MiB", size, limit >> 20U);
}

/// The format before Kafka 0.11, after its offset and length.
struct LegacyMessage {
  explicit LegacyMessage(std::string_view bytes) {
    Reader reader(bytes);
    reader.take(magic_position);
    magic = reader.number<int8_t>();
    attributes = reader.number<uint8_t>();
    if (magic == 1) time = reader.number<int64_t>();
    key = bytes_in(reader, reader.number<int32_t>());
    value = bytes_in(reader, reader.number<int32_t>());
    require_sound(reader.ok());
  }

  int8_t magic = 0;
  unsigned attributes = 0;
  int64_t time = -1;
  NullableBytes key;
  NullableBytes value;
};

/// An offset and the bytes that its length covers, which is how every format starts.
std::optional<std::pair<int64_t, std::string_view>> take_entry(std::string_view& log) {
  Reader reader(log);
  const auto offset = reader.number<int64_t>();
  const std::string_view bytes = reader.take(reader.number<uint32_t>());
  if (!reader.ok() || bytes.size() <= magic_position) return std::nullopt;
  log.remove_prefix(reader.position());
  return std::pair(offset, bytes);
}

}  // namespace

std::vector<std::pair<std::string_view, NullableBytes>> FetchedRecord::headers(size_t most) const {
  std::vector<std::pair<std::string_view, NullableBytes>> found;
  Reader reader(header_bytes);
  while (found.size() < std::min(most, header_count)) {
    const std::string_view name = bytes_in(reader, varint_in(reader)).value_or("");
    found.emplace_back(name, bytes_in(reader, varint_in(reader)));
  }
  return found;
}

RecordReader::RecordReader(std::string batches, AbortedTransactions aborted, int64_t from,
                           size_t largest_record)
    : batches_(std::move(batches)),
      largest_record_(largest_record),
      unopened_(batches_),
      aborted_(std::move(aborted)),
      position_(from) {}

size_t RecordReader::memory() const {
  return batches_.size() + scratch_.size() + inflated_messages_.size() +
         (decompressor_ ? decompressor_->memory() : 0);
}

std::optional<FetchedRecord> RecordReader::next() {
  try {
    for (const size_t start = taken_; !is_done_ && taken_ - start < most_skipped_at_once;) {
      if (batch_.records_left <= 0) {
        open_next_batch();
      } else if (to_skip_ > 0) {
        to_skip_ -= take_some(to_skip_).size();
      } else if (std::optional<FetchedRecord> record = decompressor_ ? read_record() : read_message()) {
        position_ = record->offset + 1;
        if (batch_.records_left == 0) close_batch();
        record->next_offset = position_;
        return record;
      }
    }
    return std::nullopt;
  } catch (const UnreadableBatch& error) {
    FetchedRecord rest{.extent = Extent::unreadable,
                       .offset = std::max(position_, batch_.first_offset),
                       .time = batch_.time};
    close_batch();
    rest.next_offset = position_;
    rest.fault = fmt::format("the batch of offsets {} to {} cannot be read: {}", rest.offset, position_ - 1,
                             error.what());
    return rest;
  }
}

/// Compaction leaves a batch its last offset, though that record has gone.
void RecordReader::close_batch() {
  position_ = std::max(position_, batch_.last_offset + 1);
  batch_.records_left = 0;
  decompressor_.reset();
  inflated_ = messages_ = {};
  std::string().swap(inflated_messages_);
  to_skip_ = 0;
}

void RecordReader::open_next_batch() {
  close_batch();
  const auto entry = take_entry(unopened_);
  is_done_ = !entry;
  if (is_done_) return;
  const auto& [offset, bytes] = *entry;
  batch_ = {.first_offset = offset, .last_offset = offset};
  if (bytes[magic_position] < 2) return open_message(offset, bytes);
  open_batch(offset, bytes);
}

void RecordReader::open_batch(int64_t first_offset, std::string_view bytes) {
  Reader header(bytes);
  header.take(4 + 1 + 4);  // leader epoch, magic, CRC
  const unsigned attributes = header.number<uint16_t>();
  batch_.last_offset = first_offset + header.number<int32_t>();
  const auto first_time = header.number<int64_t>();
  const auto last_time = header.number<int64_t>();
  const auto producer = header.number<int64_t>();
  header.take(2 + 4);  // producer epoch, sequence
  const auto count = header.number<int32_t>();
  batch_.has_append_time = (attributes & append_time_bit) != 0;
  batch_.time = batch_.has_append_time ? last_time : first_time;

  while (!aborted_.empty() && aborted_.begin()->first <= batch_.last_offset)
    aborting_.insert(aborted_.extract(aborted_.begin()).mapped());
  const bool is_marker = (attributes & control_bit) != 0;
  if (is_marker) aborting_.erase(producer);
  const bool is_aborted = (attributes & transactional_bit) != 0 && aborting_.contains(producer);
  if (is_marker || is_aborted || batch_.last_offset < position_) return;
  require_sound(header.ok());
  if ((attributes & codec_bits) != 0) scratch_.resize(scratch_size);
  decompressor_ = make_decompressor(attributes & codec_bits, header.take(header.left()));
  batch_.records_left = count;
}

std::string_view RecordReader::take_some(size_t most) {
  if (inflated_.empty()) inflated_ = decompressor_->read(scratch_);
  if (inflated_.empty()) throw UnreadableBatch("it ends within a record");
  const std::string_view piece = inflated_.substr(0, most);
  inflated_.remove_prefix(piece.size());
  taken_ += piece.size();
  return piece;
}

int64_t RecordReader::take_varint() {
  return zigzag_varint([&] { return take_some(1).front(); });
}

/// Nothing for one that lies before the position.
std::optional<FetchedRecord> RecordReader::read_record() {
  const int64_t length = take_varint();
  const size_t start = taken_;
  take_some(1);  // attributes
  const int64_t time_delta = take_varint();
  const int64_t offset_delta = take_varint();
  require_sound(std::cmp_greater(length, taken_ - start) && offset_delta >= 0 &&
                offset_delta <= batch_.last_offset - batch_.first_offset);
  const size_t size = static_cast<size_t>(length) - (taken_ - start);
  const int64_t offset = batch_.first_offset + offset_delta;
  --batch_.records_left;
  to_skip_ = size;
  if (offset < position_) return std::nullopt;

  FetchedRecord record{.offset = offset,
                       .time = batch_.has_append_time ? batch_.time : wrapping_sum(batch_.time, time_delta)};
  const size_t kept = size <= largest_record_ ? size : std::min(size, kept_of_a_cut_record);
  record.body.resize(kept);
  for (size_t filled = 0; filled < kept;) {
    const std::string_view piece = take_some(kept - filled);
    filled += piece.copy(record.body.data() + filled, piece.size());
  }
  to_skip_ -= kept;
  if (size <= largest_record_) {
    parse_whole(record);
  } else {
    parse_start(record);
    record.extent = Extent::cut;
    record.fault = too_large(size, largest_record_);
  }
  return record;
}

/// A compressed message wraps others and has the offset of their last, so they must all be inflated first.
void RecordReader::open_message(int64_t offset, std::string_view bytes) {
  if (offset < position_) return;
  batch_.first_offset = position_;
  const LegacyMessage wrapper(bytes);
  constexpr size_t entry_header_size = 8 + 4;
  messages_ = {bytes.data() - entry_header_size, bytes.size() + entry_header_size};
  if ((wrapper.attributes & codec_bits) != 0) {
    scratch_.resize(scratch_size);
    const auto packed = make_decompressor(wrapper.attributes & codec_bits, wrapper.value.value_or(""));
    for (std::string_view piece = packed->read(scratch_); !piece.empty(); piece = packed->read(scratch_)) {
      if (inflated_messages_.size() + piece.size() > largest_inflated_block)
        throw UnreadableBatch("it is in a format from before Kafka 0.11, and inflates to over 32 MiB");
      inflated_messages_ += piece;
    }
    messages_ = inflated_messages_;
  }
  int64_t last_inner_offset = 0;
  for (std::string_view rest = messages_; const auto entry = take_entry(rest); ++batch_.records_left)
    last_inner_offset = entry->first;
  require_sound(last_inner_offset >= 0 && last_inner_offset <= offset);
  batch_.first_offset = offset - last_inner_offset;
  batch_.has_append_time = (wrapper.attributes & append_time_bit) != 0;
  batch_.time = wrapper.time;
}

std::optional<FetchedRecord> RecordReader::read_message() {
  const auto [inner_offset, bytes] = take_entry(messages_).value_or(std::pair<int64_t, std::string_view>());
  --batch_.records_left;
  taken_ += bytes.size();
  require_sound(inner_offset >= 0 && inner_offset <= batch_.last_offset - batch_.first_offset);
  FetchedRecord record{.offset = batch_.first_offset + inner_offset};
  if (record.offset < position_) return std::nullopt;
  if (bytes.size() > largest_record_) {
    record.extent = Extent::cut;
    record.fault = too_large(bytes.size(), largest_record_);
    return record;
  }
  record.body.assign(bytes.begin(), bytes.end());
  const LegacyMessage message({record.body.data(), record.body.size()});
  record.time = batch_.has_append_time ? batch_.time : message.time;
  record.key = message.key;
  record.value = message.value;
  record.value_size = message.value.value_or("").size();
  return record;
}

}  // namespace tenantry
