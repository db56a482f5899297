// Writes that a broker acknowledges without storing them.
//
// A producer that spells a topic in two ways counts two sequences, and the broker takes a batch of the second
// for a duplicate of the first's. A derived producer id keeps most such writes apart, but not those by topic
// id or in a transaction. The reply to a duplicate carries a time and the earlier batch's offset, so the
// proxy compares that batch's header with the one that it passed on.
#include <algorithm>

#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"

namespace tenantry::hooks {
namespace {

constexpr std::string_view two_spellings =
    "This producer has named the topic in two ways, and the broker cannot tell their records apart. "
    "Use one spelling of a topic in each producer.";

/// A broker that compresses a batch anew leaves only its times to go by.
bool is_same_batch(const BatchHeader& sent, const BatchHeader& stored) {
  if (sent.record_count() != stored.record_count()) return false;
  if (sent.codec() == stored.codec())
    return sent.batch_size() == stored.batch_size() && sent.records_crc() == stored.records_crc();
  return sent.base_timestamp() == stored.base_timestamp() &&
         (stored.has_log_append_time() || sent.max_timestamp() == stored.max_timestamp());
}

struct Acknowledged {
  const SentBatch& sent;
  Value& entry;
  const Value& topic;
};

class DuplicateCheck {
 public:
  explicit DuplicateCheck(Context& context)
      : context_(context),
        by_id_(context.exchange.dialect.api->response.find("Responses")
                   ->find("TopicId")
                   ->versions.has(context.version())) {}

  void run(Value& response) {
    std::vector<SentBatch>& batches = context_.exchange.batches;
    if (!std::ranges::is_sorted(batches, {}, &SentBatch::partition))
      std::ranges::stable_sort(batches, {}, &SentBatch::partition);
    std::vector<Acknowledged> suspects;
    for (Value& topic : response["Responses"].edit_items()) {
      const size_t hash = TextHash{}(key_of(topic));
      for (Value& entry : topic["PartitionResponses"].edit_items()) {
        if (entry["ErrorCode"].error() != ErrorCode::none) continue;
        // The client cannot tell which of its spellings such an answer is for.
        if (context_.exchange.repeated_ids.contains(key_of(topic))) {
          set_error(entry, ErrorCode::invalid_topic_exception);
          continue;
        }
        // Of a partition that is given twice, the broker keeps the last.
        const PartitionKey key{hash, static_cast<int32_t>(entry["Index"].number())};
        const auto found = std::ranges::equal_range(batches, key, {}, &SentBatch::partition);
        if (!found.empty() && may_be_duplicate(found.back(), entry["LogAppendTimeMs"].number()))
          suspects.push_back({found.back(), entry, topic});
      }
    }
    for (const Acknowledged& write : suspects) ask_about(write);
    if (context_.must_rerun()) return;
    for (const Acknowledged& write : suspects) settle(write);
  }

 private:
  std::string_view key_of(const Value& topic) const { return topic[by_id_ ? "TopicId" : "Name"].text(); }

  ClusterName cluster_name_of(const Acknowledged& write) const {
    if (!by_id_) return ClusterName(key_of(write.topic));
    const std::optional<Topic> topic = context_.find_topic_id(key_of(write.topic));
    return topic ? topic->cluster_name : ClusterName();
  }

  /// On a LogAppendTime topic every reply has a time. There, a batch that follows on from one which this
  /// connection saw stored, and lies beyond it, is no duplicate.
  bool follows_on(const Acknowledged& write) const {
    const auto last = context_.session.last_appends.find(write.sent.partition);
    const BatchHeader& batch = write.sent.header;
    return last != context_.session.last_appends.end() && last->second.producer_id == batch.producer_id() &&
           last->second.epoch == batch.producer_epoch() &&
           last->second.next_sequence == batch.base_sequence() &&
           last->second.offset < write.entry["BaseOffset"].number();
  }

  void ask_about(const Acknowledged& write) {
    if (follows_on(write) || context_.answers.stored_batches.contains(write.sent.partition)) return;
    if (auto* wanted = context_.look_up<BatchLookup>()) {
      wanted->places.push_back({write.sent.partition, cluster_name_of(write),
                                write.entry["BaseOffset"].number(), write.sent.header.batch_size()});
    }
  }

  void settle(const Acknowledged& write) {
    const BatchHeader& sent = write.sent.header;
    if (const auto answer = context_.answers.stored_batches.find(write.sent.partition);
        answer != context_.answers.stored_batches.end()) {
      const std::optional<BatchHeader>& stored = answer->second;
      if (!stored || !is_same_batch(sent, *stored)) return refuse_write(write);
      if (!stored->has_log_append_time()) return;
    }
    constexpr size_t cap = 10'000;
    make_room(context_.session.last_appends, cap);
    context_.session.last_appends[write.sent.partition] = {
        sent.producer_id(), sent.producer_epoch(), int64_t{sent.base_sequence()} + sent.record_count(),
        write.entry["BaseOffset"].number()};
  }

  /// Told that its id is unknown, an idempotent producer starts a new epoch and sends the batch again. A
  /// transaction can only be aborted.
  void refuse_write(const Acknowledged& write) {
    const ErrorCode code = write.sent.header.is_transactional() ? ErrorCode::invalid_topic_exception
                                                                : ErrorCode::unknown_producer_id;
    set_error(write.entry, code);
    context_.environment.refused(
        *context_.exchange.dialect.api,
        context_.to_client_name(cluster_name_of(write)).value_or(ClientName()).text(),
        {code,
         {},
         "the broker took a batch for a repeat of another; its producer spells the topic in two ways"});
  }

  static void set_error(Value& entry, ErrorCode code) {
    entry["ErrorCode"].set(code);
    entry["ErrorMessage"].set(two_spellings);
    entry["BaseOffset"].set(int64_t{-1});
    entry["LogAppendTimeMs"].set(int64_t{-1});
  }

  Context& context_;
  bool by_id_;
};

}  // namespace

/// Of a partition that is given twice, the broker stores one batch and answers once. The error is one that
/// producers retry.
Verdict refuse_write_by_second_name(Context& /*context*/, std::string_view first, std::string_view again) {
  if (first == again) return std::nullopt;
  return refuse(ErrorCode::not_enough_replicas,
                "One request names this topic in two ways, so the second must be sent again.");
}

Verdict refuse_write_by_repeated_id(Context& context, std::string_view /*first*/, std::string_view again) {
  context.exchange.repeated_ids.emplace(again);
  return refuse(ErrorCode::invalid_topic_exception, std::string(two_spellings));
}

void check_duplicates(Context& context, Value& response) {
  if (!context.exchange.batches.empty() || !context.exchange.repeated_ids.empty())
    DuplicateCheck(context).run(response);
}

}  // namespace tenantry::hooks
