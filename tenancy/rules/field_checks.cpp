#include "tenancy/rules/field_checks.h"

namespace tenantry {
namespace {

/// A broker makes no group for a request that claims to be from one of its members.
bool is_from_member(const Value& request) {
  if (const Value* generation = request.find("GenerationIdOrMemberEpoch")) return generation->number() >= 0;
  if (const Value* epoch = request.find("MemberEpoch")) return epoch->number() != 0;
  const Value* member = request.find("MemberId");
  return member != nullptr && !member->text().empty();
}

}  // namespace

OrRefusal<Topic> check_request_topic(Context& context, const FieldRule& rule, std::string_view key,
                                     FirstKeys* earlier) {
  OrRefusal<Topic> result = rule.role == Role::topic_id
                                ? context.resolve_topic_id(key, rule.operation)
                                : context.principal().resolve_topic(ClientNameView(key), rule.operation);
  if (const Topic* topic = std::get_if<Topic>(&result);
      topic != nullptr && context.principal().is_shared_with_it(*topic))
    context.session.used_shares.insert(topic->space->id());
  if (const Topic* topic = std::get_if<Topic>(&result);
      topic != nullptr && rule.to_store && limits_storage(*topic->space)) {
    const StoredBytes* stored = context.environment.stored_bytes();
    if (std::optional<Refusal> full =
            stored != nullptr ? check_storage(*stored, *topic->space) : std::nullopt)
      result = std::move(*full);
  }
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

std::optional<Refusal> check_new_group(Context& context, const Value& request, ClusterNameView id) {
  const Namespace& home = context.principal().home();
  if (!limits_groups(home) || is_from_member(request)) return std::nullopt;
  GroupQuota& quota = context.environment.group_quota();
  const Clock::time_point now = context.environment.now();
  if (context.answers.has_listed_groups) return quota.admit(context.principal().policy(), home, id, now);
  if (!quota.knows(id, now)) context.look_up<GroupLookup>();
  return std::nullopt;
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
