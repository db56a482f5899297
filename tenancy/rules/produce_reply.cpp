#include "tenancy/rules/produce_reply.h"

#include "protocol/codec.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

/// Passes over the end of a struct, and fails unless its strings and arrays are empty and it has no tagged
/// field.
void skip_numbers(Reader& reader, std::span<const Field> fields, Dialect dialect) {
  bool plain = true;
  for (const Field& field : fields) {
    if (field.is_tagged() || !field.versions.has(dialect.version)) continue;
    if (field.is_array) {
      plain &= reader.length(dialect.flexible) <= 0;
    } else if (field.type == Type::string) {
      plain &= reader.length<int16_t>(dialect.flexible) <= 0;
    } else {
      skip_fields(reader, {&field, 1}, dialect);
    }
  }
  if (!plain || (dialect.flexible && reader.varint() != 0)) reader.fail("it holds more than numbers");
}

}  // namespace

bool rename_plain_produce_reply(Context& context, Reader reader, std::string& frame) {
  Exchange& exchange = context.exchange;
  if (!exchange.refused.empty() || context.throttle_ms > 0) return false;
  const Dialect dialect = exchange.dialect;
  static const Field& topics = *schema_of(Api::produce).response.find("Responses");
  static const Field& topic_id = *topics.find("TopicId");
  static const Field& partitions = *topics.find("PartitionResponses");

  Writer writer(frame);
  const size_t start = writer.position();
  writer.number<int32_t>(0);
  write_response_header(writer, dialect, exchange.correlation_id);
  size_t count = reader.count(dialect.flexible);
  writer.count(count, dialect.flexible);
  for (; count > 0 && reader.ok(); --count) {
    size_t unchanged = reader.position();
    if (topic_id.versions.has(dialect.version)) {
      if (!context.session.topic_names.contains(reader.take(uuid_size)))
        reader.fail("an id was not asked for");
    } else if (const auto asked = exchange.spellings_of(Kind::topic, reader.string(dialect.flexible));
               asked.size() == 1) {
      writer.string(asked.front().written, dialect.flexible);
      unchanged = reader.position();
    } else {
      reader.fail("a name was not asked for once");
    }
    for (size_t left = reader.count(dialect.flexible); left > 0 && reader.ok(); --left) {
      skip_numbers(reader, partitions.children(), dialect);
    }
    skip_numbers(reader, {}, dialect);
    writer.raw(reader.since(unchanged));
  }
  const size_t tail = reader.position();
  skip_numbers(reader, dialect.api->response.children().subspan(1), dialect);
  writer.raw(reader.since(tail));

  writer.patch(start, static_cast<int32_t>(writer.position() - start - frame_length_size));
  if (!reader.ok()) writer.truncate(start);
  return reader.ok();
}

}  // namespace tenantry
