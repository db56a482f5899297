#include "protocol/record_batch.h"

#include <algorithm>
#include <boost/crc.hpp>

namespace tenantry {
namespace {

using Crc32c = boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>;

/// A CRC is a polynomial over GF(2), with x^0 in its top bit. This multiplies two, modulo CRC-32C's own.
constexpr uint32_t multiply(uint32_t left, uint32_t right) {
  constexpr uint32_t modulus = 0x82F63B78;
  uint32_t product = 0;
  for (; left != 0; left <<= 1U) {
    if ((left >> 31U) != 0) product ^= right;
    right = (right >> 1U) ^ ((right & 1U) != 0 ? modulus : 0);
  }
  return product;
}

/// What `crc` adds to the CRC of a text in which `bytes` more follow: crc * x^(8 * bytes).
uint32_t shifted(uint32_t crc, uint32_t bytes) {
  static constexpr std::array<uint32_t, 32> squares = [] {
    std::array<uint32_t, 32> powers{uint32_t{1} << 23U};  // x^8
    for (size_t bit = 1; bit < powers.size(); ++bit) powers[bit] = multiply(powers[bit - 1], powers[bit - 1]);
    return powers;
  }();
  for (size_t bit = 0; bytes != 0; ++bit, bytes >>= 1U) {
    if ((bytes & 1U) != 0) crc = multiply(crc, squares[bit]);
  }
  return crc;
}

}  // namespace

template <typename T>
void BatchHeader::set_field(size_t at, T value) {
  std::string encoded;
  Writer(encoded).number(value);
  std::ranges::copy(encoded, bytes_.begin() + at);
}

uint32_t BatchHeader::header_part_of_crc() const {
  Crc32c crc;
  crc.process_bytes(bytes_.data() + attributes_at, size - attributes_at);
  return shifted(crc.checksum(), static_cast<uint32_t>(batch_size() - static_cast<int64_t>(size)));
}

void BatchHeader::set_producer_id(int64_t id) {
  const uint32_t records = records_crc();
  set_field(producer_id_at, id);
  set_field(crc_at, records ^ header_part_of_crc());
}

}  // namespace tenantry
