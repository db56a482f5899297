// Frames and their headers.
#pragma once

#include <optional>
#include <string_view>

#include "protocol/value.h"
#include "protocol/wire.h"

namespace tenantry {

inline constexpr size_t frame_length_size = 4;

struct RequestHeader {
  int16_t key = 0;
  int16_t version = 0;
  int32_t correlation_id = 0;
  std::optional<std::string_view> client_id;
};

/// Tagged fields are dropped. For a key that the tables lack, they are left unread.
RequestHeader read_request_header(Reader& reader);
void write_request_header(Writer& writer, Dialect dialect, int32_t correlation_id,
                          std::optional<std::string_view> client_id);

/// Returns the correlation id.
int32_t read_response_header(Reader& reader, Dialect dialect);
void write_response_header(Writer& writer, Dialect dialect, int32_t correlation_id);

/// These append a whole frame, with its length.
void write_request(std::string& bytes, Dialect dialect, int32_t correlation_id,
                   std::optional<std::string_view> client_id, const Value& request);
void write_response(std::string& bytes, Dialect dialect, int32_t correlation_id, const Value& response);

inline Value new_request(Api api) {
  return Value::element_of(schema_of(api).request);
}
inline Value new_response(Api api) {
  return Value::element_of(schema_of(api).response);
}

/// Whether the first bytes of a stream are a TLS handshake or alert, where a frame's length should be.
bool looks_like_tls(std::string_view bytes);

}  // namespace tenantry
