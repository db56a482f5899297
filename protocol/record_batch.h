// The fixed header of a record batch (magic 2). The records behind it are never read.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/wire.h"

namespace tenantry {

class BatchHeader {
 public:
  static constexpr size_t size = 61;

  /// Nothing unless the bytes begin with a whole header of this format.
  static std::optional<BatchHeader> at_start_of(std::string_view records) {
    constexpr size_t magic_at = 16;
    if (records.size() < size || records[magic_at] != 2) return std::nullopt;
    BatchHeader header;
    records.copy(header.bytes_.data(), size);
    return header;
  }

  std::string_view bytes() const { return {bytes_.data(), size}; }
  int64_t base_offset() const { return field<int64_t>(0); }
  /// With the header.
  int64_t batch_size() const { return int64_t{field<int32_t>(8)} + 12; }
  int codec() const { return attributes() & 0x07; }
  bool has_log_append_time() const { return (attributes() & 0x08) != 0; }
  bool is_transactional() const { return (attributes() & 0x10) != 0; }
  int64_t base_timestamp() const { return field<int64_t>(27); }
  int64_t max_timestamp() const { return field<int64_t>(35); }
  /// Negative unless the producer is idempotent.
  int64_t producer_id() const { return field<int64_t>(producer_id_at); }
  int16_t producer_epoch() const { return field<int16_t>(51); }
  int32_t base_sequence() const { return field<int32_t>(53); }
  int32_t record_count() const { return field<int32_t>(57); }

  /// The CRC that the records would have by themselves. It outlasts what a broker changes in a header.
  uint32_t records_crc() const { return field<uint32_t>(crc_at) ^ header_part_of_crc(); }
  /// Patches the CRC too: one that was right stays right, and one that was wrong stays wrong.
  void set_producer_id(int64_t id);

 private:
  static constexpr size_t crc_at = 17;
  static constexpr size_t attributes_at = 21;  // where the CRC's range begins
  static constexpr size_t producer_id_at = 43;

  template <typename T>
  T field(size_t at) const {
    return Reader(bytes().substr(at)).number<T>();
  }
  template <typename T>
  void set_field(size_t at, T value);
  int attributes() const { return field<int16_t>(attributes_at); }
  uint32_t header_part_of_crc() const;

  std::array<char, size> bytes_;
};

}  // namespace tenantry
