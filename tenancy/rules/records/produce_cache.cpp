#include "tenancy/rules/records/produce_cache.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "tenancy/name_syntax.h"
#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/records/stream_rules.h"

namespace tenantry {
namespace {

/// The layout is spelled out below, since walking the schema costs more than all else in a small request. Any
/// other version is left to the stream.
constexpr Versions known_layout{3, 13};
constexpr int16_t first_by_id = 13;
/// How a flexible request ends whose last partition, last topic and self have no tagged fields.
constexpr std::string_view no_tags{"\0\0\0", 3};

std::pair<Kind, ClientNameView> key_of(const RequestedName& name) {
  return {name.kind, name.client_name};
}

/// The stream drops tagged fields that it does not know.
void expect_no_tags(Reader& reader, bool flexible) {
  if (flexible && reader.varint() != 0) reader.fail("it has a tagged field");
}

void note_batch(std::vector<SentBatch>& batches, PartitionKey partition, std::string_view records) {
  const std::optional<BatchHeader> header = BatchHeader::at_start_of(records);
  if (header && header->producer_id() >= 0) batches.push_back({partition, *header});
}

void skip_partitions(Reader& reader, bool flexible, size_t topic_hash, std::vector<SentBatch>& batches) {
  for (size_t left = reader.count(flexible); left > 0 && reader.ok(); --left) {
    const auto index = reader.number<int32_t>();
    note_batch(batches, {topic_hash, index},
               reader.take(static_cast<size_t>(std::max<int64_t>(reader.length(flexible), 0))));
    expect_no_tags(reader, flexible);
  }
}

/// Stops where the records begin, and gives their size. Fails unless only `tags` bytes follow them.
size_t enter_only_partition(Reader& reader, bool flexible, size_t tags, size_t topic_hash,
                            std::vector<SentBatch>& batches) {
  const size_t partitions = reader.count(flexible);
  const auto index = reader.number<int32_t>();
  const auto records = static_cast<size_t>(std::max<int64_t>(reader.length(flexible), 0));
  if (partitions != 1 || reader.left() != records + tags) reader.fail("more follows its first records");
  Reader ahead = reader;
  note_batch(batches, {topic_hash, index}, ahead.take(std::min(records, BatchHeader::size)));
  if (!ahead.ok()) reader.fail("its batch's header has not come");
  return records;
}

size_t encoded_size(std::string_view text, bool flexible) {
  return text.size() + (flexible ? varint_size(text.size() + 1) : sizeof(int16_t));
}

[[gnu::noinline]] void meter_write(const SessionState& session, const ClusterName& key, bool is_id,
                                   size_t bytes) {
  if (const ClusterName* name = is_id ? session.topic_ids.name_of(key.text()) : &key)
    session.topic_meter->add(name->text(), {.produced = static_cast<int64_t>(bytes)});
}

/// All or none.
[[gnu::noinline]] bool admit_unchanged(ProducerSequences& sequences, const std::vector<SentBatch>& batches) {
  const auto passes = [&](const SentBatch& sent) { return sequences.passes(sent.partition, sent.header); };
  if (!std::ranges::all_of(batches, passes)) return false;
  for (const SentBatch& sent : batches) sequences.admit(sent.partition, sent.header, nullptr);
  return true;
}

}  // namespace

ProduceTail::Status ProduceTail::feed(std::string_view& input, Output& output) {
  const std::string_view run = input.substr(0, records_);
  if (!run.empty()) output.borrow(run);
  input.remove_prefix(run.size());
  records_ -= run.size();
  if (records_ > 0 || input.size() < tags_) return Status::starved;
  if (tags_ == 0) return Status::done;
  // There is no room for a tagged field, so any other bytes promise more than the frame has.
  if (!input.starts_with(no_tags)) return Status::failed;
  output.bytes() += no_tags;
  input.remove_prefix(no_tags.size());
  tags_ = 0;
  return Status::done;
}

void ProduceCache::learn(const Exchange& exchange, std::span<const std::string> topic_ids) {
  if (version_ != exchange.dialect.version) forget();
  version_ = exchange.dialect.version;
  if (!known_layout.has(version_) || exchange.names.size() + topic_ids.size() > capacity) return forget();
  for (const RequestedName& name : exchange.names) add(name.kind, name.client_name, name.cluster_name);
  for (const std::string& id : topic_ids) add(Kind::topic, ClientNameView(id), ClusterNameView(id));
}

void ProduceCache::add(Kind kind, ClientNameView written, ClusterNameView cluster_name) {
  if (written.size() > max_topic_length || find(kind, written) != nullptr) return;
  // Two spellings of one name are the stream's to judge.
  const auto is_same = [&](const RequestedName& name) {
    return name.kind == kind && name.cluster_name == cluster_name;
  };
  if (names_.size() == capacity || std::ranges::any_of(names_, is_same)) names_.clear();
  names_.insert(std::ranges::lower_bound(names_, std::pair(kind, written), {}, key_of),
                {kind, ClusterName(cluster_name), ClientName(written)});
}

const RequestedName* ProduceCache::find(Kind kind, ClientNameView written) const {
  const auto found = std::ranges::lower_bound(names_, std::pair(kind, written), {}, key_of);
  return found != names_.end() && key_of(*found) == std::pair(kind, written) ? &*found : nullptr;
}

[[gnu::flatten]] std::optional<ProduceCache::Begun> ProduceCache::begin(const RequestHeader& header,
                                                                        Reader& body, bool whole,
                                                                        Exchange& exchange, Output& output,
                                                                        const SessionState* session) const {
  struct Entry {
    const RequestedName* name;
    const char* rest;  // its partitions and tags
    size_t rest_size;
  };
  const Dialect dialect = exchange.dialect;
  if (!speaks(dialect)) return std::nullopt;
  const bool flexible = dialect.flexible;
  const bool by_id = dialect.version >= first_by_id;

  const std::optional<std::string_view> transaction_id = body.nullable_string(flexible);
  const bool has_transaction = !names_nothing(produce_rules().transaction, transaction_id);
  const RequestedName* transaction =
      has_transaction ? find(Kind::transaction, ClientNameView(*transaction_id)) : nullptr;
  if (has_transaction && transaction == nullptr) return std::nullopt;
  const std::string_view acks_and_timeout = body.take(sizeof(int16_t) + sizeof(int32_t));
  const size_t count = body.count(flexible);
  if (count == 0 || count > (whole ? capacity : 1)) return std::nullopt;

  std::array<Entry, capacity> room;
  const std::span entries(room.data(), count);
  std::bitset<capacity> seen;
  size_t topics_size = 0;
  ProduceTail rest(0, 0);
  for (Entry& entry : entries) {
    const RequestedName* name =
        find(Kind::topic, ClientNameView(by_id ? body.take(uuid_size) : body.string(flexible)));
    if (name == nullptr) return std::nullopt;
    const auto index = static_cast<size_t>(name - names_.data());
    if (seen[index]) return std::nullopt;  // the row's `on_repeat` must judge it
    seen[index] = true;
    const size_t start = body.position();
    const size_t hash = TextHash{}(name->cluster_name.text());
    if (whole) {
      skip_partitions(body, flexible, hash, exchange.batches);
      expect_no_tags(body, flexible);
    } else {
      const size_t tags = flexible ? no_tags.size() : 0;
      rest = ProduceTail(enter_only_partition(body, flexible, tags, hash, exchange.batches), tags);
    }
    entry = {name, body.since(start).data(), body.position() - start};
    topics_size += (by_id ? uuid_size : encoded_size(name->cluster_name.text(), flexible)) + entry.rest_size;
  }
  const size_t tail_tags = whole && flexible ? 1 : 0;
  if (whole) expect_no_tags(body, flexible);
  if (!body.ok() || body.left() != rest.frame_left()) return std::nullopt;
  if (session != nullptr && session->sequences && !admit_unchanged(*session->sequences, exchange.batches))
    return std::nullopt;

  Writer writer(output.bytes());
  const size_t start = writer.position();
  writer.number<int32_t>(0);
  write_request_header(writer, dialect, header.correlation_id, header.client_id);
  writer.string(
      has_transaction ? std::optional<std::string_view>(transaction->cluster_name.text()) : transaction_id,
      flexible);
  writer.raw(acks_and_timeout);
  writer.count(count, flexible);
  const size_t head_size = writer.position() - start - frame_length_size;
  writer.patch(start, static_cast<int32_t>(head_size + topics_size + tail_tags + rest.frame_left()));

  // Assigning to the names of an earlier request reuses their memory.
  exchange.names.resize((by_id ? 0 : count) + (has_transaction ? 1 : 0));
  auto asked = exchange.names.begin();
  if (has_transaction) *asked++ = *transaction;
  for (const Entry& entry : entries) {
    if (by_id) {
      writer.raw(entry.name->cluster_name.text());
    } else {
      writer.string(entry.name->cluster_name.text(), flexible);
      *asked++ = *entry.name;
    }
    output.borrow({entry.rest, entry.rest_size});
    if (session != nullptr && session->topic_meter != nullptr)
      meter_write(*session, entry.name->cluster_name, by_id, entry.rest_size + rest.frame_left());
  }
  if (tail_tags > 0) writer.varint(0);
  return Begun{Reader(acks_and_timeout).number<int16_t>() != 0, rest};
}

}  // namespace tenantry
