// Record batches with a right CRC, for tests of producer ids.
#pragma once

#include <boost/crc.hpp>
#include <string>

#include "protocol/record_batch.h"

namespace tenantry {

inline constexpr int16_t append_time_flag = 0x08;
inline constexpr int16_t transactional = 0x10;

struct Batch {
  std::string records = "records";
  int64_t producer_id = 7;
  int16_t attributes = 0;
  int32_t sequence = 0;
  int64_t time = 1000;

  std::string bytes() const {
    std::string checked;
    Writer writer(checked);
    writer.number(attributes);
    writer.number<int32_t>(0);
    for (const int64_t number : {int64_t{1000}, time, producer_id}) writer.number(number);
    writer.number<int16_t>(0);
    writer.number(sequence);
    writer.number<int32_t>(1);
    writer.raw(records);
    boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
    crc.process_bytes(checked.data(), checked.size());
    std::string whole(8, '\0');
    Writer head(whole);
    head.number(static_cast<int32_t>(checked.size() + 9));
    head.number<int32_t>(-1);
    head.number<int8_t>(2);
    head.number(crc.checksum());
    return whole + checked;
  }
  BatchHeader header() const { return *BatchHeader::at_start_of(bytes()); }
};

}  // namespace tenantry
