// Maps a reply a few entries at a time, since a decoded entry takes some ten times its bytes on the wire.
#include <algorithm>
#include <stdexcept>

#include "protocol/frame.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/refusal_merger.h"

namespace tenantry {
namespace {

constexpr size_t bytes_per_batch = size_t{64} << 10U;
/// Bounds the memory that one decoded entry takes, at about 100 MB.
constexpr size_t max_entry_values = 2'000'000;

/// An encoded message, split around one of its arrays.
struct SplitMessage {
  const Field* array = nullptr;
  std::string_view before;
  std::string_view entries;  // with their count
  std::string_view after;
};

/// Around `wanted`, or else the longest array of structs.
SplitMessage split_around(std::string_view body, const Field& message, Dialect dialect,
                          const Field* wanted = nullptr) {
  SplitMessage found;
  Reader reader(body);
  for (const Field& field : message.children()) {
    const size_t start = reader.position();
    skip_fields(reader, {&field, 1}, dialect);
    const bool longest =
        field.is_array && field.type == Type::structure && reader.since(start).size() > found.entries.size();
    if (wanted != nullptr ? &field == wanted : longest)
      found = {&field, body.substr(0, start), reader.since(start), body.substr(reader.position())};
  }
  return reader.ok() ? found : SplitMessage{};
}

Value decode_or_throw(Reader& reader, const Field& structure, Dialect dialect, const DecodeOptions& options) {
  Value value = decode(reader, structure, dialect, options);
  if (!reader.ok()) throw MalformedMessage(reader.fault());
  return value;
}

/// Appends the client's entries to `encoded`, and counts them.
size_t map_in_batches(Context& context, const SplitMessage& reply, Value& rest, RefusalMerger& merger,
                      const DecodeOptions& options, std::string& encoded) {
  const Exchange& exchange = context.exchange;
  Reader reader(reply.entries);
  const auto count =
      static_cast<size_t>(std::max<int64_t>(reader.length(exchange.broker_dialect.flexible), 0));
  Value& batch = rest[reply.array->name];
  Writer writer(encoded);
  size_t written = 0;
  for (size_t read = 0; read < count;) {
    context.entries_before = read;
    for (const size_t start = reader.position(); read < count && reader.position() - start < bytes_per_batch;
         ++read) {
      Value entry = decode_or_throw(reader, *reply.array, exchange.broker_dialect, options);
      if (!entry.is_null()) batch.edit_items().push_back(std::move(entry));
    }
    map_entries(context, rest, batch, count == 1);
    merger.merge(rest, batch, read == count);
    for (const Value& entry : batch.items()) encode(writer, entry, exchange.dialect);
    written += batch.items().size();
    batch.edit_items().clear();
  }
  return written;
}

}  // namespace

std::string map_large_response(Context& context, std::string_view body) {
  Exchange& exchange = context.exchange;
  const Field& message = exchange.dialect.api->response;
  DecodeOptions options = response_filter(context);
  options.max_values = max_entry_values;
  const SplitMessage reply = split_around(body, message, exchange.broker_dialect);
  std::string frame;
  if (reply.entries.size() <= bytes_per_batch) {
    Reader reader(body);
    Value response = decode_or_throw(reader, message, exchange.broker_dialect, options);
    map_response(context, response);
    if (!exchange.is_internal) write_response(frame, exchange.dialect, exchange.correlation_id, response);
    return frame;
  }

  std::string without_entries(reply.before);
  Writer(without_entries).count(0, exchange.broker_dialect.flexible);
  Reader reader(without_entries.append(reply.after));
  Value rest = decode_or_throw(reader, message, exchange.broker_dialect, options);
  RefusalMerger merger(exchange.refused);
  // Pages cost nothing until they are written, and growing would copy the frame.
  frame.reserve(body.size() + body.size() / 4 + exchange.refused_bytes / 4);
  const size_t count = map_in_batches(context, reply, rest, merger, options, frame);
  map_response(context, rest, merger);
  if (exchange.is_internal || context.must_rerun()) return {};

  std::string encoded;
  Writer encoder(encoded);
  encode(encoder, rest, exchange.dialect);
  const SplitMessage around = split_around(encoded, message, exchange.dialect, reply.array);
  std::string head(frame_length_size, '\0');
  Writer writer(head);
  write_response_header(writer, exchange.dialect, exchange.correlation_id);
  writer.raw(around.before);
  writer.count(count, exchange.dialect.flexible);
  frame.insert(0, head).append(around.after);
  Writer(frame).patch(0, static_cast<int32_t>(frame.size() - frame_length_size));
  return frame;
}

}  // namespace tenantry
