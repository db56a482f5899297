#include "tenancy/rules/records/produce_reply.h"

#include <algorithm>
#include <array>

#include "protocol/frame.h"
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/records/stream_rules.h"

namespace tenantry {
namespace {

/// One version's fields in a struct, reduced to what passing over them needs.
class Shape {
 public:
  Shape(std::span<const Field> fields, Dialect dialect) {
    for (const Field& field : fields) {
      if (field.is_tagged() || !field.versions.has(dialect.version)) continue;
      if (field.is_array) {
        steps_.at(count_++) = array;
      } else if (field.type == Type::string) {
        steps_.at(count_++) = string;
      } else {
        steps_.at(count_++) = size_of_number(field.type);
      }
    }
  }

  /// Fails unless the strings and arrays are empty and there is no tagged field.
  void skip(Reader& reader, bool flexible) const {
    bool plain = true;
    for (const int8_t step : std::span(steps_.data(), count_)) {
      if (step == array) {
        plain &= reader.length(flexible) <= 0;
      } else if (step == string) {
        plain &= reader.length<int16_t>(flexible) <= 0;
      } else {
        plain &= step > 0 && !reader.take(static_cast<size_t>(step)).empty();
      }
    }
    if (!plain || (flexible && reader.varint() != 0)) reader.fail("it holds more than numbers");
  }

 private:
  static constexpr int8_t array = -1;
  static constexpr int8_t string = -2;

  /// Zero for any other type.
  static int8_t size_of_number(Type type) {
    return static_cast<int8_t>(type == Type::int16   ? 2
                               : type == Type::int32 ? 4
                               : type == Type::int64 ? 8
                                                     : 0);
  }

  std::array<int8_t, 15> steps_{};
  uint8_t count_ = 0;
};

/// `partition` is at the start of a partition's entry.
bool has_append_time(Reader partition, Dialect dialect) {
  constexpr int16_t first_with_time = 2;
  partition.take(sizeof(int32_t) + sizeof(int16_t) + sizeof(int64_t));  // its index, error and offset
  return dialect.version >= first_with_time && partition.number<int64_t>() != -1;
}

bool has_error(Reader partition) {
  partition.take(sizeof(int32_t));
  return partition.number<int16_t>() != 0;
}

/// Any right on a topic let the request name it, and `inspect_writes` leaves a reply with no times or errors
/// alone. A row that asks for more gets the decoded reply.
bool row_passes_plain_replies(int16_t version) {
  const ProduceRules& rules = produce_rules();
  return rules.response.of(version).operation == Operation::any && rules.row.finish == nullptr &&
         rules.row.inspect == hooks::inspect_writes;
}

struct Layout {
  bool by_id;
  Shape partition;
  Shape topic_end;
  Shape tail;
};

[[gnu::noinline]] std::vector<Layout> layouts_by_version() {
  const ApiSchema& api = schema_of(Api::produce);
  const Field& topics = *api.response.find("Responses");
  const Field& partitions = *topics.find("PartitionResponses");
  std::vector<Layout> layouts;
  for (int16_t version = 0; version <= api.versions.max; ++version) {
    const Dialect dialect(api, version);
    layouts.push_back(
        {topics.find("TopicId")->versions.has(version), Shape(partitions.children(), dialect),
         Shape(topics.children().subspan(partitions.id() - topics.child_rows.first + 1), dialect),
         Shape(api.response.children().subspan(1), dialect)});
  }
  return layouts;
}

}  // namespace

[[gnu::flatten]] bool rename_plain_produce_reply(const SessionState& session, Exchange& exchange,
                                                 Reader reader, std::string& frame) {
  const auto lacks_time = [](const SentBatch& sent) { return may_be_duplicate(sent, -1); };
  if (!exchange.refused.empty() || std::ranges::any_of(exchange.batches, lacks_time)) return false;
  const Dialect dialect = exchange.dialect;
  if (!row_passes_plain_replies(dialect.version)) return false;
  static const std::vector<Layout> layouts = layouts_by_version();
  const Layout& layout = layouts[static_cast<size_t>(dialect.version)];

  Writer writer(frame);
  const size_t start = writer.position();
  writer.number<int32_t>(0);
  write_response_header(writer, dialect, exchange.correlation_id);
  size_t count = reader.count(dialect.flexible);
  writer.count(count, dialect.flexible);
  for (; count > 0 && reader.ok(); --count) {
    size_t unchanged = reader.position();
    if (layout.by_id) {
      if (session.topic_ids.name_of(reader.take(uuid_size)) == nullptr)
        reader.fail("an id was not asked for");
    } else if (const auto asked =
                   exchange.find_names(Kind::topic, ClusterNameView(reader.string(dialect.flexible)));
               asked.size() == 1) {
      writer.string(asked.front().client_name.text(), dialect.flexible);
      unchanged = reader.position();
    } else {
      reader.fail("a name was not asked for once");
    }
    for (size_t left = reader.count(dialect.flexible); left > 0 && reader.ok(); --left) {
      if (!exchange.batches.empty() && has_append_time(reader, dialect)) reader.fail("it may be a duplicate");
      if (session.sequences && has_error(reader)) reader.fail("a sequence is in doubt");
      layout.partition.skip(reader, dialect.flexible);
    }
    layout.topic_end.skip(reader, dialect.flexible);
    writer.raw(reader.since(unchanged));
  }
  const size_t tail = reader.position();
  layout.tail.skip(reader, dialect.flexible);
  writer.raw(reader.since(tail));

  writer.patch(start, static_cast<int32_t>(writer.position() - start - frame_length_size));
  if (!reader.ok()) writer.truncate(start);
  return reader.ok();
}

}  // namespace tenantry
