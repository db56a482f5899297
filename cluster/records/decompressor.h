// Kafka's codecs, read a piece at a time, so that a batch takes no more memory for what it inflates to.
#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

namespace tenantry {

/// The bytes themselves are the cause, so reading them again cannot help.
class UnreadableBatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For the forms that cannot be read a piece at a time: a Snappy block, a wider zstd window than this, and
/// the message sets of Kafka before 0.11.
inline constexpr size_t largest_inflated_block = size_t{32} << 20U;

class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// The next piece, in `scratch` or elsewhere, which lasts until the next call; empty at the end. Throws
  /// UnreadableBatch.
  virtual std::string_view read(std::span<char> scratch) = 0;
  virtual size_t memory() const = 0;
};

/// `codec` is the low three bits of a batch's attributes. `bytes` must outlive the result.
std::unique_ptr<Decompressor> make_decompressor(unsigned codec, std::string_view bytes);

}  // namespace tenantry
