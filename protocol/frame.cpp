#include "protocol/frame.h"

#include "protocol/codec.h"

namespace tenantry {
namespace {

/// A client reads ApiVersions' reply before it knows what the broker speaks, so that header never changed.
bool response_header_has_tags(Dialect dialect) {
  return dialect.flexible && dialect.key() != Api::api_versions;
}

template <typename WriteHeader>
void write_frame(std::string& bytes, Dialect dialect, const Value& message, WriteHeader write_header) {
  Writer writer(bytes);
  const size_t start = writer.position();
  writer.number<int32_t>(0);
  write_header(writer);
  encode(writer, message, dialect);
  writer.patch(start, static_cast<int32_t>(writer.position() - start - frame_length_size));
}

}  // namespace

RequestHeader read_request_header(Reader& reader) {
  RequestHeader header;
  header.key = reader.number<int16_t>();
  header.version = reader.number<int16_t>();
  header.correlation_id = reader.number<int32_t>();
  header.client_id = reader.nullable_string(false);
  const ApiSchema* api = find_api(header.key);
  if (api != nullptr && api->flexible.has(header.version)) reader.skip_tags();
  return header;
}

void write_request_header(Writer& writer, Dialect dialect, int32_t correlation_id,
                          std::optional<std::string_view> client_id) {
  writer.number(static_cast<int16_t>(dialect.key()));
  writer.number(dialect.version);
  writer.number(correlation_id);
  writer.string(client_id, false);
  if (dialect.flexible) writer.varint(0);
}

int32_t read_response_header(Reader& reader, Dialect dialect) {
  const auto correlation_id = reader.number<int32_t>();
  if (response_header_has_tags(dialect)) reader.skip_tags();
  return correlation_id;
}

void write_response_header(Writer& writer, Dialect dialect, int32_t correlation_id) {
  writer.number(correlation_id);
  if (response_header_has_tags(dialect)) writer.varint(0);
}

void write_request(std::string& bytes, Dialect dialect, int32_t correlation_id,
                   std::optional<std::string_view> client_id, const Value& request) {
  write_frame(bytes, dialect, request,
              [&](Writer& writer) { write_request_header(writer, dialect, correlation_id, client_id); });
}

void write_response(std::string& bytes, Dialect dialect, int32_t correlation_id, const Value& response) {
  write_frame(bytes, dialect, response,
              [&](Writer& writer) { write_response_header(writer, dialect, correlation_id); });
}

bool looks_like_tls(std::string_view bytes) {
  return bytes.size() >= 3 && (bytes[0] == '\x16' || bytes[0] == '\x15') && bytes[1] == 3 && bytes[2] >= 0 &&
         bytes[2] <= 4;
}

}  // namespace tenantry
