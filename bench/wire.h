// Just enough of Kafka's encoding for the load generator, which shares no code with the proxy it checks.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace tenantry::bench {

class Writer {
 public:
  template <typename Int>
  Writer& fixed(Int value) {
    for (int shift = 8 * (static_cast<int>(sizeof(Int)) - 1); shift >= 0; shift -= 8) {
      text_.push_back(static_cast<char>(static_cast<uint64_t>(value) >> shift));
    }
    return *this;
  }
  Writer& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) text_.push_back(static_cast<char>(value | 0x80));
    text_.push_back(static_cast<char>(value));
    return *this;
  }
  Writer& raw(std::string_view bytes) {
    text_.append(bytes);
    return *this;
  }
  Writer& string(std::string_view text) { return fixed(static_cast<int16_t>(text.size())).raw(text); }
  Writer& compact(std::string_view bytes) { return varint(bytes.size() + 1).raw(bytes); }
  Writer& compact_null() { return varint(0); }
  Writer& array_of(size_t count) { return varint(count + 1); }
  Writer& no_tags() { return varint(0); }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t count) {
    if (count > rest_.size()) throw std::runtime_error("a reply ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <typename Int>
  Int fixed() {
    uint64_t value = 0;
    for (const char byte : take(sizeof(Int))) value = value << 8 | static_cast<uint8_t>(byte);
    return static_cast<Int>(value);
  }
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw std::runtime_error("a reply has an overlong varint");
  }
  /// The length of a compact array or string. Null counts as empty.
  size_t length() {
    const uint64_t stored = varint();
    return stored == 0 ? 0 : stored - 1;
  }
  std::string_view compact() { return take(length()); }
  void skip_tags() {
    for (uint64_t tags = varint(); tags > 0; --tags) {
      varint();
      take(varint());
    }
  }
  void expect_no_error(std::string_view request) {
    if (const auto code = fixed<int16_t>(); code != 0) {
      throw std::runtime_error(std::string(request) + " got Kafka error " + std::to_string(code));
    }
  }

 private:
  std::string_view rest_;
};

struct Api {
  int16_t key;
  int16_t version;
  bool flexible;
};

// Produce and Fetch in their late versions that carry names, so that the proxy has to rename.
constexpr Api produce_api{0, 11, true};
constexpr Api fetch_api{1, 12, true};
constexpr Api metadata_api{3, 12, true};
constexpr Api sasl_handshake_api{17, 1, false};
constexpr Api api_versions_api{18, 2, false};
constexpr Api sasl_authenticate_api{36, 2, true};

/// A whole frame, which can be sent many times: only its correlation id changes.
struct Request {
  Request(Api request_api, const Writer& body) : api(request_api) {
    Writer header;
    header.fixed(api.key).fixed(api.version).fixed<int32_t>(0).string("load");
    if (api.flexible) header.no_tags();
    const auto size = static_cast<int32_t>(header.text().size() + body.text().size());
    frame = Writer().fixed(size).raw(header.text()).raw(body.text()).text();
  }
  void set_correlation_id(int32_t id) { frame.replace(8, 4, Writer().fixed(id).text()); }

  Api api;
  std::string frame;
};

}  // namespace tenantry::bench
