// The rules for a Produce request, applied as it streams.
#include "tenancy/name_syntax.h"
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/hooks/producer_ids.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/records/produce_cache.h"
#include "tenancy/rules/records/record_stream.h"

namespace tenantry {
namespace {

/// Each refused partition and each name is kept until the reply, so their number is bounded.
constexpr size_t max_entries = 100'000;

class ProduceStream final : public RecordStream {
 public:
  ProduceStream(Dialect dialect, size_t size, std::string_view header, ProduceOutcome& outcome)
      : RecordStream(dialect, dialect.api->request, size, header),
        topic_data_(*dialect.api->request.find("TopicData")),
        by_id_(topic_data_.find("TopicId")->versions.has(dialect.version)),
        outcome_(outcome) {}

  size_t kept_bytes() const override { return kept_bytes_; }

 private:
  struct Confined {
    Topic topic;
    std::string spelling;
  };

  void rewrite_head(Context& context, Reader& reader, Writer& writer) override {
    if (dialect_.api->request.find("TransactionalId")->versions.has(dialect_.version)) {
      rewrite_transactional_id(context, reader.nullable_string(dialect_.flexible), writer);
    }
    const size_t start = reader.position();
    outcome_.wants_reply = reader.number<int16_t>() != 0;
    reader.number<int32_t>();  // the time-out
    writer.raw(reader.since(start));
  }

  void rewrite_transactional_id(Context& context, std::optional<std::string_view> written, Writer& writer) {
    // Some clients send an empty id for none, and no transaction can have that id.
    if (!written || written->empty()) return writer.string(written, dialect_.flexible);
    OrRefusal<std::string> resolved = context.principal().resolve_id(Kind::transaction, *written);
    if (std::string* id = std::get_if<std::string>(&resolved)) {
      writer.string(*id, dialect_.flexible);
      transaction_ = *id;
      context.exchange.names.push_back({Kind::transaction, std::move(*id), std::string(*written)});
    } else {
      writer.string(std::nullopt, dialect_.flexible);
      transaction_refusal_ = std::get<Refusal>(std::move(resolved));
    }
  }

  bool rewrite_topic(Context& context, Reader& reader, Writer& writer) override {
    const std::string_view written = by_id_ ? reader.take(uuid_size) : reader.string(dialect_.flexible);
    if (!reader.ok()) return false;
    OrRefusal<Topic> resolved = resolve(context, written);
    if (context.must_rerun()) return false;
    count_entry(reader);
    ++position_;

    Topic* topic = std::get_if<Topic>(&resolved);
    if (topic == nullptr) {
      refuse_topic(context, written, std::get<Refusal>(std::move(resolved)));
      return false;
    }
    if (by_id_) {
      writer.raw(written);
      if (outcome_.topic_ids.size() < ProduceCache::capacity) outcome_.topic_ids.emplace_back(written);
    } else {
      writer.string(topic->cluster_name, dialect_.flexible);
      context.exchange.names.push_back({Kind::topic, topic->cluster_name, std::string(written)});
    }
    kept_bytes_ += 2 * (sizeof(RequestedName) + topic->cluster_name.size() + written.size());
    topic_hash_ = TextHash{}(by_id_ ? written : topic->cluster_name);
    const std::string_view spelling = by_id_ ? "" : written;
    confined_.reset();
    if (!keeps_producer_id(context.principal(), *topic, spelling)) {
      confined_ = {std::move(*topic), std::string(spelling)};
      outcome_.keeps_producer_ids = false;
    }
    return true;
  }

  OrRefusal<Topic> resolve(Context& context, std::string_view written) {
    if (transaction_refusal_) return *transaction_refusal_;
    const Principal& principal = context.principal();
    OrRefusal<Topic> resolved = by_id_ ? context.resolve_topic_id(written, Operation::produce)
                                       : principal.resolve_topic(written, Operation::produce);
    const Topic* topic = std::get_if<Topic>(&resolved);
    if (topic == nullptr) return resolved;
    if (!by_id_) context.session.client_names.note(principal, *topic, written, false);
    if (!has_several_topics()) return resolved;

    // Of a partition that is given twice, the broker stores one batch and answers once.
    const auto [first, is_first] = first_spellings_.try_emplace(topic->cluster_name, written);
    if (is_first || (!by_id_ && first->second == written)) return resolved;
    if (!by_id_) {
      return refuse(ErrorCode::not_enough_replicas,
                    "One request names this topic in two ways, so the second must be sent again.");
    }
    context.exchange.repeated_ids.emplace(written);
    return hooks::refuse_doubled_id();
  }

  void rewrite_batch(Context& context, Reader& reader, int32_t index, int64_t records_size,
                     BatchHeader& header) override {
    // A broker refuses more than one from version 3 on. The ids of further ones would pass unseen.
    if (confined_ && dialect_.version < 3 && header.batch_size() != records_size)
      return reader.fail("a partition has more than one batch");
    if (header.producer_id() < 0) return;
    if (confined_) confine_producer_id(context, confined_->topic, confined_->spelling, transaction_, header);
    if (context.must_rerun() || !outcome_.wants_reply) return;
    count_entry(reader);
    context.exchange.batches.push_back({{topic_hash_, index}, header});
    kept_bytes_ += sizeof(SentBatch);
  }

  void refuse_topic(Context& context, std::string_view written, Refusal refusal) {
    context.environment.refused(*dialect_.api, by_id_ ? to_hex(written) : std::string(written), refusal);
    if (refusal.code == ErrorCode::unknown_topic_id) refusal.message.clear();  // as Kafka sends it here
    Value entry = Value::element_of(topic_data_);
    entry[by_id_ ? "TopicId" : "Name"].set(written);
    context.exchange.refused.push_back(
        {refusal_entry(dialect_, *plan_of(topic_data_).answered_in, entry, refusal), position_ - 1,
         std::nullopt});
    count_refused(context, sizeof(RefusedEntry) + context.exchange.refused.back().entry.footprint());
    refusal_ = std::move(refusal);
    // A name can be 32 KiB long.
    entries_ += written.size() / max_topic_length;
  }

  void refused_partition(Context& context, Reader& reader, int32_t index) override {
    count_entry(reader);
    Value partition = Value::element_of(*topic_data_.find("PartitionData"));
    partition["Index"].set(int64_t{index});
    Value& answers = context.exchange.refused.back().entry["PartitionResponses"];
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

  const Field& topic_data_;
  bool by_id_;
  ProduceOutcome& outcome_;
  std::optional<Refusal> transaction_refusal_;
  Refusal refusal_;
  std::string transaction_;  // its cluster name
  TextMap<std::string> first_spellings_;
  size_t topic_hash_ = 0;
  std::optional<Confined> confined_;  // the current topic, unless its batches keep their producer ids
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
