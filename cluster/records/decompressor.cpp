#include "cluster/records/decompressor.h"

#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "protocol/wire.h"

namespace tenantry {
namespace {

class Uncompressed final : public Decompressor {
 public:
  explicit Uncompressed(std::string_view bytes) : left_(bytes) {}

  std::string_view read(std::span<char> /*scratch*/) override { return std::exchange(left_, {}); }
  size_t memory() const override { return 0; }

 private:
  std::string_view left_;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(std::string_view bytes) {
    constexpr int with_gzip_header = 16;
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    if (inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  std::string_view read(std::span<char> scratch) override {
    stream_.next_out = reinterpret_cast<Bytef*>(scratch.data());
    stream_.avail_out = static_cast<uInt>(scratch.size());
    while (stream_.avail_out == scratch.size()) {
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      if (result == Z_BUF_ERROR) break;
      if (result != Z_OK && result != Z_STREAM_END) throw UnreadableBatch("its gzip data is corrupt");
      if (result == Z_STREAM_END) inflateReset(&stream_);  // another member may follow
    }
    return {scratch.data(), scratch.size() - stream_.avail_out};
  }
  size_t memory() const override { return size_t{48} << 10U; }

 private:
  z_stream stream_{};
};

/// One raw block, as librdkafka writes, or the blocks of Java's framing.
class Snappy final : public Decompressor {
 public:
  explicit Snappy(std::string_view bytes) : left_(bytes) {
    constexpr std::string_view magic{"\x82SNAPPY\0", 8};
    constexpr size_t header_size = 16;
    is_framed_ = bytes.size() >= header_size && bytes.starts_with(magic);
    if (is_framed_) left_.take(header_size);
  }

  std::string_view read(std::span<char> /*scratch*/) override {
    for (block_.clear(); block_.empty() && left_.left() > 0;) {
      const std::string_view packed = left_.take(is_framed_ ? left_.number<uint32_t>() : left_.left());
      size_t size = 0;
      if (!left_.ok() || !snappy::GetUncompressedLength(packed.data(), packed.size(), &size)) refuse();
      if (size > largest_inflated_block) throw UnreadableBatch("it has a Snappy block of over 32 MiB");
      if (size > block_.capacity()) std::string().swap(block_);  // growing would hold both
      if (!snappy::Uncompress(packed.data(), packed.size(), &block_)) refuse();
    }
    return block_;
  }
  size_t memory() const override { return block_.capacity(); }

 private:
  [[noreturn]] static void refuse() { throw UnreadableBatch("its Snappy data is corrupt"); }

  Reader left_;
  bool is_framed_ = false;
  std::string block_;
};

class Lz4 final : public Decompressor {
 public:
  explicit Lz4(std::string_view bytes) : left_(bytes) {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  }
  ~Lz4() override { LZ4F_freeDecompressionContext(context_); }

  std::string_view read(std::span<char> scratch) override {
    while (true) {
      size_t made = scratch.size();
      size_t taken = left_.size();
      const size_t result = LZ4F_decompress(context_, scratch.data(), &made, left_.data(), &taken, nullptr);
      if (LZ4F_isError(result) != 0) {
        if (std::string_view(LZ4F_getErrorName(result)) == "ERROR_allocation_failed") throw std::bad_alloc();
        throw UnreadableBatch("its LZ4 data is corrupt");
      }
      left_.remove_prefix(taken);
      produced_ += made;
      if (made > 0 || taken == 0) return {scratch.data(), made};
    }
  }
  /// It has two buffers of a block each.
  size_t memory() const override { return 2 * std::min(produced_, size_t{4} << 20U); }

 private:
  std::string_view left_;
  LZ4F_dctx* context_ = nullptr;
  size_t produced_ = 0;
};

class Zstd final : public Decompressor {
 public:
  explicit Zstd(std::string_view bytes) : input_{bytes.data(), bytes.size(), 0} {
    if (!context_) throw std::bad_alloc();
  }

  std::string_view read(std::span<char> scratch) override {
    // The highest levels ask for a window of 128 MiB however small the batch. It is resident only once
    // filled.
    constexpr size_t beside_the_window = size_t{2} << 20U;
    if (memory() > largest_inflated_block + beside_the_window)
      throw UnreadableBatch("it needs a zstd window of over 32 MiB");
    ZSTD_outBuffer output{scratch.data(), scratch.size(), 0};
    for (bool has_input = true; has_input && output.pos == 0; has_input = input_.pos < input_.size) {
      const size_t result = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
      if (ZSTD_isError(result) != 0)
        throw UnreadableBatch(std::string("zstd says: ") + ZSTD_getErrorName(result));
    }
    produced_ += output.pos;
    return {scratch.data(), output.pos};
  }
  size_t memory() const override { return std::min(produced_, ZSTD_sizeof_DCtx(context_.get())); }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer input_;
  size_t produced_ = 0;
};

}  // namespace

std::unique_ptr<Decompressor> make_decompressor(unsigned codec, std::string_view bytes) {
  switch (codec) {
    case 0: return std::make_unique<Uncompressed>(bytes);
    case 1: return std::make_unique<Gzip>(bytes);
    case 2: return std::make_unique<Snappy>(bytes);
    case 3: return std::make_unique<Lz4>(bytes);
    case 4: return std::make_unique<Zstd>(bytes);
    default: throw UnreadableBatch("its codec is unknown");
  }
}

}  // namespace tenantry
