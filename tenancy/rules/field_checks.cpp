#include "tenancy/rules/field_checks.h"

namespace tenantry {

OrRefusal<Topic> check_request_topic(Context& context, const FieldRule& rule, std::string_view key,
                                     FirstKeys* earlier) {
  OrRefusal<Topic> result = rule.role == Role::topic_id
                                ? context.resolve_topic_id(key, rule.operation)
                                : context.principal().resolve_topic(ClientNameView(key), rule.operation);
  if (const Topic* topic = std::get_if<Topic>(&result);
      topic != nullptr && context.principal().is_shared_with_it(*topic))
    context.session.used_shares.insert(topic->space->id());
  if (context.refusal_of_all_topics) {
    result = *context.refusal_of_all_topics;
  } else if (Refusal* refusal = std::get_if<Refusal>(&result)) {
    if (rule.bare_unknown_id && refusal->code == ErrorCode::unknown_topic_id) refusal->message.clear();
  } else if (earlier != nullptr && rule.on_repeat != nullptr) {
    const auto [first, is_first] = earlier->try_emplace(std::get<Topic>(result).cluster_name.text(), key);
    if (std::optional<Refusal> repeat = is_first ? std::nullopt : rule.on_repeat(context, first->second, key))
      result = std::move(*repeat);
  }
  return result;
}

OrRefusal<ClusterName> check_request_id(const Context& context, const FieldRule& rule, Kind kind,
                                        ClientNameView id) {
  if (id.empty() && rule.when_empty != ErrorCode::none) {
    return refuse(rule.when_empty,
                  kind == Kind::group ? "GroupId can't be empty." : "TransactionalId can't be empty.");
  }
  return context.principal().resolve_id(kind, id, rule.operation);
}

std::optional<Topic> check_reply_topic(Context& context, const FieldRule& rule, std::string_view key) {
  std::optional<Topic> topic = rule.role == Role::topic_id
                                   ? context.find_topic_id(key)
                                   : context.principal().find_topic(ClusterNameView(key));
  if (topic && context.principal().check(*topic, rule.operation)) topic.reset();
  return topic;
}

bool BatchMapper::enter_topic(const Context& context, const FieldRule& records, Topic topic,
                              std::string_view key, bool by_id) {
  topic_hash_ = TextHash{}(by_id ? key : topic.cluster_name.text());
  const ClientNameView written = by_id ? ClientNameView() : ClientNameView(key);
  rewritten_.reset();
  if (records.batches == nullptr || records.batches->passes(context.principal(), topic, written)) return true;
  rewritten_ = Rewritten{records.batches, std::move(topic), ClientName(written)};
  return false;
}

const char* BatchMapper::map(Context& context, int64_t records_size, BatchHeader& header) const {
  if (!rewritten_) return nullptr;
  // A broker refuses more than one from version 3 on. The headers of further ones would pass unseen.
  if (context.version() < 3 && header.batch_size() != records_size)
    return "a partition has more than one batch";
  if (header.producer_id() >= 0)
    rewritten_->rule->rewrite(context, {rewritten_->topic, rewritten_->written, transaction_}, header);
  return nullptr;
}

bool BatchMapper::note(Exchange& exchange, int32_t partition, const BatchHeader& header) const {
  if (header.producer_id() < 0) return false;
  exchange.batches.push_back({{topic_hash_, partition}, header});
  return true;
}

}  // namespace tenantry
