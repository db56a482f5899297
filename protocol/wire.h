// Kafka's primitive encodings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tenantry {

inline constexpr size_t uuid_size = 16;
inline constexpr size_t max_string_size = 32767;
inline constexpr int64_t null_length = -1;

/// Reads part of a frame. It remembers its first failure and yields zeros after it, so check once at the end.
class Reader {
 public:
  explicit Reader(std::string_view frame) : Reader(frame, frame.size()) {}
  /// `arrived` is the start of the `frame_left` bytes that the frame still has, or more than those.
  Reader(std::string_view arrived, size_t frame_left)
      : bytes_(arrived.substr(0, frame_left)), end_(frame_left) {}

  bool ok() const { return fault_ == nullptr; }
  /// The failure is only that the bytes have not arrived yet.
  bool starved() const { return starved_; }
  const char* fault() const { return fault_; }
  void fail(const char* why) {
    if (ok()) fault_ = why;
  }

  size_t position() const { return at_; }
  size_t left() const { return end_ - at_; }
  std::string_view since(size_t position) const { return bytes_.substr(position, at_ - position); }

  std::string_view take(size_t size) {
    if (!require(size)) return {};
    at_ += size;
    return {bytes_.data() + at_ - size, size};
  }

  template <typename T>
  T number() {
    std::make_unsigned_t<T> bits = 0;
    for (const char byte : take(sizeof(T))) {
      bits = static_cast<decltype(bits)>((uint64_t{bits} << 8U) | static_cast<uint8_t>(byte));
    }
    return static_cast<T>(bits);
  }

  uint32_t varint() {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
      const auto byte = number<uint8_t>();
      if (shift == 28 && byte > 7) break;
      value |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    fail("a length or tag is out of range");
    return 0;
  }

  /// The length of a string (`Fixed` is int16_t), or of bytes or an array, checked against the frame.
  template <typename Fixed = int32_t>
  int64_t length(bool flexible) {
    const int64_t value = flexible ? int64_t{varint()} - 1 : number<Fixed>();
    if (value < null_length) fail("a length is negative");
    if (value > static_cast<int64_t>(left())) fail("a length or count exceeds the frame");
    return ok() ? value : 0;
  }

  /// The length of an array that may not be null.
  size_t count(bool flexible) {
    const int64_t value = length(flexible);
    if (value == null_length) fail("a required array is null");
    return ok() ? static_cast<size_t>(value) : 0;
  }

  std::optional<std::string_view> nullable_string(bool flexible) {
    const int64_t size = length<int16_t>(flexible);
    if (size == null_length) return std::nullopt;
    if (static_cast<size_t>(size) > max_string_size) fail("a string is longer than 32767 bytes");
    return take(static_cast<size_t>(size));
  }

  std::string_view string(bool flexible) {
    const std::optional<std::string_view> text = nullable_string(flexible);
    if (!text) fail("a required string is null");
    return text.value_or(std::string_view{});
  }

  void skip_tags() {
    for (uint32_t tags = varint(); tags > 0 && ok(); --tags) {
      varint();
      take(varint());
    }
  }

 private:
  bool require(size_t size) {
    if (!ok()) return false;
    if (size <= bytes_.size() - at_) return true;
    starved_ = size <= left();
    fail("a field runs past the end of the frame");
    return false;
  }

  std::string_view bytes_;
  size_t end_;
  size_t at_ = 0;
  const char* fault_ = nullptr;
  bool starved_ = false;
};

constexpr size_t varint_size(size_t value) {
  size_t size = 1;
  while ((value >>= 7U) != 0) ++size;
  return size;
}

/// Appends to a string.
class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) {}

  size_t position() const { return bytes_.size(); }
  void raw(std::string_view bytes) { bytes_ += bytes; }
  void truncate(size_t position) { bytes_.resize(position); }

  template <typename T>
  void number(T value) {
    char bytes[sizeof(T)];
    store(bytes, value);
    bytes_.append(bytes, sizeof(T));
  }
  void patch(size_t position, int32_t value) { store(bytes_.data() + position, value); }

  void varint(size_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
  }

  template <typename Fixed = int32_t>
  void length(int64_t value, bool flexible) {
    if (flexible) {
      varint(static_cast<size_t>(value + 1));
    } else {
      number(static_cast<Fixed>(value));
    }
  }
  void count(size_t value, bool flexible) { length(static_cast<int64_t>(value), flexible); }

  /// Text beyond Kafka's limit is cut off, so that the length can never wrap.
  void string(std::optional<std::string_view> text, bool flexible) {
    if (text) text = text->substr(0, max_string_size);
    length<int16_t>(text ? static_cast<int64_t>(text->size()) : null_length, flexible);
    if (text) raw(*text);
  }

 private:
  template <typename T>
  static void store(char* bytes, T value) {
    const auto bits = uint64_t{static_cast<std::make_unsigned_t<T>>(value)};
    for (size_t index = 0; index < sizeof(T); ++index) {
      bytes[index] = static_cast<char>(bits >> (8 * (sizeof(T) - 1 - index)));
    }
  }

  std::string& bytes_;
};

}  // namespace tenantry
