// Patterns that the broker would evaluate. No prefix can confine one, so the proxy evaluates them itself.
//
// A member's pattern goes to the broker as the names that it matches. In its place the broker gets a
// pattern that no topic can match, which encodes the original and the names that the member
// gave itself. Describing the group reads it back, and so does a new connection of the same member.
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "protocol/frame.h"
#include "tenancy/rules/hooks.h"

namespace tenantry::hooks {
namespace {

using namespace std::chrono_literals;

/// How late a pattern subscriber may learn of a new topic, beyond its own heartbeat interval.
constexpr Clock::duration topic_list_age = 2s;
constexpr char separator = '#';  // in no topic's name, and plain text in a pattern

struct PatternSubscription {
  std::string pattern;
  std::vector<ClusterName> named;
};

std::string encode_subscription(std::string_view pattern, const std::vector<ClusterName>& named) {
  std::string encoded = separator + to_hex(pattern);
  for (const ClusterName& name : named) encoded += separator + name.text();
  return encoded;
}

std::optional<PatternSubscription> decode_subscription(std::string_view encoded) {
  std::vector<std::string> parts;
  while (encoded.starts_with(separator)) {
    const size_t end = std::min(encoded.find(separator, 1), encoded.size());
    parts.emplace_back(encoded.substr(1, end - 1));
    encoded.remove_prefix(end);
  }
  std::optional<std::string> pattern = parts.empty() ? std::nullopt : from_hex(parts.front());
  if (!pattern) return std::nullopt;
  return PatternSubscription{std::move(*pattern), std::vector<ClusterName>(parts.begin() + 1, parts.end())};
}

std::shared_ptr<const RE2> compile(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(max_pattern_bytes);
  return std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), options);
}

Verdict take_pattern(Context& context, std::string_view field, std::string_view pattern) {
  if (pattern.empty() || !context.may_be_slow()) return std::nullopt;
  context.exchange.pattern = compile(pattern);
  if (context.exchange.pattern->ok()) return std::nullopt;
  return refuse(ErrorCode::invalid_regular_expression,
                std::string(field) + ' ' + printable(pattern) +
                    " is not a valid regular expression: " + printable(context.exchange.pattern->error()));
}

std::vector<ClusterName> names_in(const Value& array) {
  std::vector<ClusterName> names;
  names.reserve(array.items().size());
  for (const Value& element : array.items()) names.emplace_back(element.text());
  return names;
}

void set_names(Value& array, const std::vector<ClusterName>& names) {
  array.edit_items().clear();
  for (const ClusterName& name : names) array.append().set(name.text());
}

PatternMember* find_member(Context& context) {
  const auto found = context.session.pattern_members.find(context.exchange.member);
  return found == context.session.pattern_members.end() ? nullptr : &found->second;
}

/// Asks the coordinator what this member subscribed to on an earlier connection.
void recover_member(Context& context, const Value& request) {
  InternalRequest describe{
      Exchange(Dialect(Api::consumer_group_describe, 0), context.exchange.correlation_id),
      new_request(Api::consumer_group_describe)};
  describe.request["GroupIds"].append().set(request["GroupId"].text());
  describe.exchange.is_internal = true;
  describe.exchange.member = context.exchange.member;
  context.internal_requests.push_back(std::move(describe));
}

/// The name by which the client lists a topic, if it does.
std::optional<ClientName> listed_name(const Principal& principal, ClusterNameView cluster_name) {
  const std::optional<Topic> topic =
      principal.may_list(cluster_name) ? principal.find_topic(cluster_name) : std::nullopt;
  return topic && principal.lists(*topic) ? std::optional(principal.listed_name_of(*topic)) : std::nullopt;
}

/// Whether a topic that the client lists has come or gone since the member's pattern was matched. If none
/// has, the match holds for the new list too.
bool listing_has_changed(Context& context, PatternMember& member) {
  const TopicHistory::Changes changes = context.environment.topic_history().changes(
      member.matched_at, context.topics_to_match,
      [&](ClusterNameView name) { return listed_name(context.principal(), name).has_value(); });
  if (!changes.matter) member.matched_at = changes.version;
  return changes.matter;
}

}  // namespace

Verdict prepare_subscription(Context& context, Value& request) {
  const OrRefusal<ClusterName> group =
      context.principal().resolve_id(Kind::group, ClientNameView(request["GroupId"].text()));
  if (std::holds_alternative<Refusal>(group)) return std::nullopt;  // the field's own rule refuses it
  context.exchange.member = member_key(std::get<ClusterName>(group).text(), request["MemberId"].text());

  const Value& pattern = request["SubscribedTopicRegex"];
  if (Verdict refusal = take_pattern(context, "SubscribedTopicRegex", pattern.text())) return refusal;
  PatternMember* member = find_member(context);
  const std::string_view in_force = pattern.is_null() && member != nullptr ? member->pattern : pattern.text();
  if (in_force.empty()) return std::nullopt;

  const Value& names = request["SubscribedTopicNames"];
  size_t encoded_size = encode_subscription(in_force, {}).size();
  if (names.is_null() && member != nullptr && member->named) {
    for (const ClusterName& name : *member->named) encoded_size += 1 + name.size();
  }
  // These are still the client's names.
  for (const Value& name : names.items())
    encoded_size += 1 + name.text().size() + context.principal().policy().longest_prefix();
  if (encoded_size > max_string_size) {
    return refuse(ErrorCode::invalid_regular_expression,
                  "The pattern, counted twice, and the topic names beside it exceed 32767 bytes.");
  }
  context.topics_to_match = context.topic_list(topic_list_age);
  if (!context.topics_to_match || !pattern.is_null()) return std::nullopt;
  if (!names.is_null() || listing_has_changed(context, *member)) {
    if (context.may_be_slow()) context.exchange.pattern = compile(in_force);
  }
  return std::nullopt;
}

void expand_pattern(Context& context, Value& request) {
  Value& pattern = request["SubscribedTopicRegex"];
  Value& names = request["SubscribedTopicNames"];
  const std::shared_ptr<const RE2> compiled = std::move(context.exchange.pattern);
  if (!pattern.field().versions.has(context.version())) return;
  const int64_t epoch = request["MemberEpoch"].number();
  auto& members = context.session.pattern_members;
  if (epoch < 0) {  // it is leaving
    members.erase(context.exchange.member);
    return pattern.set_null();
  }

  if (find_member(context) == nullptr) {
    constexpr size_t cap = 256;
    make_room(members, cap);
    if (epoch > 0 && (pattern.is_null() || names.is_null())) recover_member(context, request);
  }
  PatternMember& member = members[context.exchange.member];
  const bool had_pattern = !member.pattern.empty();
  const bool changed = !names.is_null() || !pattern.is_null();
  if (!names.is_null()) member.named = names_in(names);
  if (!pattern.is_null()) {
    member.pattern = pattern.text();
    member.pattern_known = true;
  }
  if (member.pattern.empty()) {
    if (had_pattern) set_names(names, member.named.value_or(std::vector<ClusterName>{}));
    return;
  }

  if (!compiled) return;
  const Principal& principal = context.principal();
  const TopicHistory::Changes changes = context.environment.topic_history().changes(
      member.matched_at, context.topics_to_match, [&](ClusterNameView name) {
        const std::optional<ClientName> listed = listed_name(principal, name);
        return listed && RE2::FullMatch(listed->text(), *compiled);
      });
  member.matched_at = changes.version;
  if (!changed && !changes.matter) return;
  const std::vector<ClusterName> named = member.named.value_or(std::vector<ClusterName>{});
  std::set<ClusterName> subscribed(named.begin(), named.end());
  context.for_each_listed(*context.topics_to_match, [&](const Topic& topic) {
    if (RE2::FullMatch(principal.listed_name_of(topic).text(), *compiled))
      subscribed.insert(topic.cluster_name);
  });
  set_names(names, {subscribed.begin(), subscribed.end()});
  pattern.set(encode_subscription(member.pattern, named));
}

void resend_after_error(Context& context, Value& response) {
  PatternMember* member = find_member(context);
  if (member != nullptr && response["ErrorCode"].error() != ErrorCode::none) member->matched_at = 0;
}

void restore_patterns(Context& context, Value& response) {
  PatternMember* recovering = context.exchange.is_internal ? find_member(context) : nullptr;
  for (Value& group : response["Groups"].edit_items()) {
    for (Value& member : group["Members"].edit_items()) {
      Value& pattern = member["SubscribedTopicRegex"];
      if (const std::optional<PatternSubscription> subscription = decode_subscription(pattern.text())) {
        pattern.set(subscription->pattern);
        set_names(member["SubscribedTopicNames"], subscription->named);
      } else if (!pattern.text().empty()) {
        pattern.set_null();  // from a member that reached the broker directly, in cluster names
      }
      if (recovering == nullptr ||
          member_key(group["GroupId"].text(), member["MemberId"].text()) != context.exchange.member) {
        continue;
      }
      if (!recovering->named) recovering->named = names_in(member["SubscribedTopicNames"]);
      if (!recovering->pattern_known) recovering->pattern = pattern.text();
      recovering->matched_at = 0;
    }
  }
}

Verdict take_transaction_pattern(Context& context, Value& request) {
  if (Verdict refusal = refuse_on_failover(context, request)) return refusal;
  Value& pattern = request["TransactionalIdPattern"];
  Verdict refusal = take_pattern(context, "TransactionalIdPattern", pattern.text());
  pattern.set_null();
  return refusal;
}

void match_transaction_pattern(Context& context, Value& response) {
  if (!context.exchange.pattern) return;
  std::erase_if(response["TransactionStates"].edit_items(), [&](const Value& state) {
    return !RE2::FullMatch(std::string(state["TransactionalId"].text()), *context.exchange.pattern);
  });
}

}  // namespace tenantry::hooks
