#include "tenancy/rules/field_checks.h"

#include <fmt/format.h>

namespace tenantry {
namespace {

/// A broker makes no group for a request that claims to be from one of its members.
bool is_from_member(const Value& request) {
  if (const Value* generation = request.find("GenerationIdOrMemberEpoch")) return generation->number() >= 0;
  if (const Value* epoch = request.find("MemberEpoch")) return epoch->number() != 0;
  const Value* member = request.find("MemberId");
  return member != nullptr && !member->text().empty();
}

std::optional<Refusal> check_placement(const Context& context, const Topic& topic, Operation operation) {
  const ServingCluster& cluster = context.session.cluster;
  if (cluster.hides(*topic.space))
    return refuse_as_elsewhere(context, topic, ErrorCode::topic_authorization_failed);
  // An offset means something else on each cluster.
  if (cluster.may_fail_over && (operation == Operation::read || operation == Operation::remove))
    return refuse_all_but_writes(Kind::topic);
  return std::nullopt;
}

}  // namespace

Refusal refuse_as_elsewhere(const Context& context, const Topic& topic, ErrorCode code) {
  return refuse(code,
                fmt::format("The topics of namespace {} live only on cluster {}, and this connection is "
                            "served by cluster {}.",
                            topic.space->id(), fmt::join(topic.space->clusters, " and "),
                            context.session.cluster.name));
}

Refusal refuse_all_but_writes(Kind kind) {
  return refuse(kind == Kind::topic   ? ErrorCode::topic_authorization_failed
                : kind == Kind::group ? ErrorCode::group_authorization_failed
                                      : ErrorCode::transactional_id_authorization_failed,
                "This is a failover listener, which is for producers only. For fetches, groups and "
                "transactions, use each cluster's own listener.");
}

OrRefusal<Topic> check_request_topic(Context& context, const FieldRule& rule, std::string_view key,
                                     FirstKeys* earlier) {
  OrRefusal<Topic> result = rule.role == Role::topic_id
                                ? context.resolve_topic_id(key, rule.operation)
                                : context.principal().resolve_topic(ClientNameView(key), rule.operation);
  if (const Topic* topic = std::get_if<Topic>(&result)) {
    if (std::optional<Refusal> refusal = check_placement(context, *topic, rule.operation))
      result = std::move(*refusal);
  }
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
  if (context.session.cluster.may_fail_over) return refuse_all_but_writes(kind);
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
  if (topic &&
      (context.principal().check(*topic, rule.operation) || context.session.cluster.hides(*topic->space)))
    topic.reset();
  return topic;
}

bool BatchMapper::enter_topic(const Context& context, const FieldRule& records, Topic topic,
                              std::string_view key, bool by_id) {
  topic_hash_ = TextHash{}(by_id ? key : topic.cluster_name.text());
  const ClientNameView written = by_id ? ClientNameView() : ClientNameView(key);
  rewritten_.reset();
  if (records.batches == nullptr) return true;
  const bool passes = records.batches->passes(context.principal(), topic, written);
  if (!passes || context.session.sequences)
    rewritten_ = Rewritten{records.batches, std::move(topic), ClientName(written), passes};
  return passes;
}

const char* BatchMapper::map(Context& context, int32_t& partition, int64_t records_size,
                             BatchHeader& header) const {
  if (!rewritten_) return nullptr;
  // A broker refuses more than one from version 3 on. The headers of further ones would pass unseen.
  if (context.version() < 3 && header.batch_size() != records_size)
    return "a partition has more than one batch";
  if (header.producer_id() < 0) return nullptr;
  const auto& [rule, topic, written, passes] = *rewritten_;
  if (!passes) rule->rewrite(context, {topic, written, transaction_}, header);
  if (context.session.sequences && !context.must_rerun()) {
    PartitionKey key{topic_hash_, partition};
    rule->continue_sequence(context, topic.cluster_name, key, header);
    partition = key.second;
  }
  return nullptr;
}

bool BatchMapper::note(Exchange& exchange, int32_t partition, const BatchHeader& header) const {
  if (header.producer_id() < 0) return false;
  exchange.batches.push_back({{topic_hash_, partition}, header});
  return true;
}

}  // namespace tenantry
