// Applies the table's row to a Produce request as it streams.
#include "tenancy/name_syntax.h"
#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/records/produce_cache.h"
#include "tenancy/rules/records/record_stream.h"
#include "tenancy/rules/records/stream_rules.h"

namespace tenantry {
namespace {

/// Each refused partition and each name is kept until the reply, so their number is bounded.
constexpr size_t max_entries = 100'000;

class ProduceStream final : public RecordStream {
 public:
  ProduceStream(Dialect dialect, size_t size, std::string_view header, ProduceOutcome& outcome)
      : RecordStream(dialect, dialect.api->request, size, header),
        rules_(produce_rules()),
        by_id_(rules_.request.by_id(dialect.version)),
        outcome_(outcome) {}

  size_t kept_bytes() const override { return kept_bytes_; }

 private:
  void rewrite_head(Context& context, Reader& reader, Writer& writer) override {
    if (rules_.transactional_id.versions.has(dialect_.version)) {
      rewrite_transactional_id(context, reader.nullable_string(dialect_.flexible), writer);
    }
    const size_t start = reader.position();
    outcome_.wants_reply = reader.number<int16_t>() != 0;
    reader.number<int32_t>();  // the time-out
    writer.raw(reader.since(start));
  }

  void rewrite_transactional_id(Context& context, std::optional<std::string_view> written, Writer& writer) {
    if (names_nothing(rules_.transaction, written)) return writer.string(written, dialect_.flexible);
    const ClientNameView name(*written);
    OrRefusal<ClusterName> resolved = check_request_id(context, rules_.transaction, Kind::transaction, name);
    if (ClusterName* id = std::get_if<ClusterName>(&resolved)) {
      writer.string(id->text(), dialect_.flexible);
      batches_.set_transaction(*id);
      context.exchange.names.push_back({Kind::transaction, std::move(*id), ClientName(name)});
    } else {
      writer.string(std::nullopt, dialect_.flexible);
      transaction_refusal_ = std::get<Refusal>(std::move(resolved));
    }
  }

  bool rewrite_topic(Context& context, Reader& reader, Writer& writer) override {
    const std::string_view written = by_id_ ? reader.take(uuid_size) : reader.string(dialect_.flexible);
    if (!reader.ok()) return false;
    const FieldRule& rule = rules_.request.of(dialect_.version);
    OrRefusal<Topic> resolved =
        transaction_refusal_
            ? OrRefusal<Topic>(*transaction_refusal_)
            : check_request_topic(context, rule, written, has_several_topics() ? &first_keys_ : nullptr);
    if (context.must_rerun()) return false;
    count_entry(reader);
    ++position_;

    Topic* topic = std::get_if<Topic>(&resolved);
    if (topic == nullptr) {
      refuse_topic(context, written, std::get<Refusal>(std::move(resolved)));
      return false;
    }
    meter_as(context, *topic);
    if (by_id_) {
      writer.raw(written);
      if (outcome_.topic_ids.size() < ProduceCache::capacity) outcome_.topic_ids.emplace_back(written);
    } else {
      const ClientNameView name(written);
      writer.string(topic->cluster_name.text(), dialect_.flexible);
      context.session.client_names.note(context.principal(), *topic, name, rule.to_read);
      context.exchange.names.push_back({Kind::topic, topic->cluster_name, ClientName(name)});
    }
    kept_bytes_ += 2 * (sizeof(RequestedName) + topic->cluster_name.size() + written.size());
    if (!batches_.enter_topic(context, rules_.records, std::move(*topic), written, by_id_))
      outcome_.keeps_producer_ids = false;
    return true;
  }

  void rewrite_batch(Context& context, Reader& reader, int32_t& index, int64_t records_size,
                     BatchHeader& header) override {
    if (const char* fault = batches_.map(context, index, records_size, header)) return reader.fail(fault);
    if (context.must_rerun() || !outcome_.wants_reply || !batches_.note(context.exchange, index, header))
      return;
    count_entry(reader);
    kept_bytes_ += sizeof(SentBatch);
  }

  void refuse_topic(Context& context, std::string_view written, Refusal refusal) {
    context.environment.refused(*dialect_.api, by_id_ ? to_hex(written) : std::string(written), refusal);
    Value entry = Value::element_of(rules_.request.topics);
    entry[by_id_ ? "TopicId" : "Name"].set(written);
    context.exchange.refused.push_back(
        {refusal_entry(dialect_, *plan_of(rules_.request.topics).answered_in, entry, refusal), position_ - 1,
         std::nullopt});
    count_refused(context, sizeof(RefusedEntry) + context.exchange.refused.back().entry.footprint());
    refusal_ = std::move(refusal);
    // A name can be 32 KiB long.
    entries_ += written.size() / max_topic_length;
  }

  void refused_partition(Context& context, Reader& reader, int32_t index) override {
    count_entry(reader);
    Value partition = Value::element_of(*rules_.request.topics.find("PartitionData"));
    partition["Index"].set(int64_t{index});
    Value& answers = context.exchange.refused.back().entry["PartitionResponses"];
    if (answers.items().size() == max_error_messages) refusal_.message.clear();
    answers.edit_items().push_back(refusal_entry(dialect_, answers.field(), partition, refusal_));
    count_refused(context, answers.items().back().footprint());
  }

  void count_refused(Context& context, size_t bytes) {
    context.exchange.refused_bytes += bytes;
    kept_bytes_ += bytes;
  }

  void count_entry(Reader& reader) {
    if (++entries_ > max_entries) reader.fail("it has too many entries");
  }

  /// A refused topic only shrinks the frame, but then it takes a tagged field to fill the gap.
  std::optional<Growth> growth_of(const Context& context, size_t topics) const override {
    if (by_id_) return Growth{0, true};
    // A placeholder may be as long as any name.
    const size_t longest = std::max(context.principal().policy().longest_prefix(), placeholder_size()) + 1;
    return Growth{static_cast<int64_t>(std::min(topics, max_entries) * longest), false};
  }

  bool trusts_sender() const override { return false; }

  const ProduceRules& rules_;
  bool by_id_;
  ProduceOutcome& outcome_;
  std::optional<Refusal> transaction_refusal_;
  Refusal refusal_;
  FirstKeys first_keys_;
  BatchMapper batches_;
  size_t kept_bytes_ = 0;
  size_t position_ = 0;
  size_t entries_ = 0;
};

}  // namespace

std::unique_ptr<RecordStream> make_produce_stream(Dialect dialect, size_t size, std::string_view header,
                                                  ProduceOutcome& outcome) {
  return std::make_unique<ProduceStream>(dialect, size, header, outcome);
}

}  // namespace tenantry
