// Maps a reply. A name that the client may not see takes the nearest entry around it out of the reply.
#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "protocol/consumer_protocol.h"
#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/refusal_merger.h"

namespace tenantry {
namespace {

bool map_host(Context& context, Value& entry) {
  const Value* node = entry.find("NodeId");
  Value& id = entry[node != nullptr ? "NodeId" : "BrokerId"];
  const std::optional<Address> address =
      id.number() < 0 ? std::nullopt : context.environment.address_of(static_cast<int32_t>(id.number()));
  entry["Host"].set(address ? address->host : "");
  entry["Port"].set(int64_t{address ? address->port : -1});
  Value* error = entry.find("ErrorCode");
  if (address || error == nullptr) return address.has_value();
  if (error->error() == ErrorCode::none) error->set(ErrorCode::coordinator_not_available);
  id.set(int64_t{-1});
  return true;
}

class ResponseMapper {
 public:
  ResponseMapper(Context& context, bool one_group)
      : context_(context), version_(context.exchange.broker_dialect.version) {
    // With several groups there is no telling in which of them a spelling belongs.
    if (context.exchange.dialect.key() == Api::offset_fetch && one_group) entry_depth_ = 2;
  }

  /// False if the struct must be left out.
  bool structure(Value& entry) {
    if (!check_id(entry)) return false;
    for (Value& member : entry.edit_items()) {
      if (!member.field().versions.has(version_) || !plan_of(member.field()).matters || member.is_null())
        continue;
      if (member.field().is_array) {
        array(member, entry);
      } else if (!single(member, entry)) {
        if (!member.field().nullable.has(version_) || member.field().type != Type::structure) return false;
        member.set_null();
      }
    }
    return true;
  }

  void array(Value& array, Value& entry) {
    ++depth_;
    std::vector<Shared> shared;
    Value::List& elements = array.edit_items();
    size_t kept = 0;
    for (size_t position = 0; position < elements.size(); ++position) {
      if (depth_ == entry_depth_) shared_.reset();
      if (!single(elements[position], entry)) continue;
      if (depth_ == entry_depth_ && shared_)
        shared.push_back({kept, shared_->name_field, shared_->spellings});
      if (kept != position) elements[kept] = std::move(elements[position]);
      ++kept;
    }
    elements.erase(elements.begin() + static_cast<ptrdiff_t>(kept), elements.end());
    for (const Shared& one : shared) answer_other_spellings(elements, one);
    --depth_;
  }

 private:
  /// An entry whose name the request spelled in several ways.
  struct Shared {
    size_t position;
    std::string_view name_field;
    std::span<RequestedName> spellings;
  };

  /// The broker answers a name once, however many spellings led to it.
  static void answer_other_spellings(Value::List& elements, const Shared& shared) {
    std::set<ClientNameView> given;
    for (RequestedName& asked : shared.spellings) {
      if (!given.insert(asked.client_name).second || std::exchange(asked.answered, true)) continue;
      Value copy = elements[shared.position];
      copy[shared.name_field].set(asked.client_name.text());
      elements.push_back(std::move(copy));
    }
  }

  /// Runs before the entry's name is mapped: a name beside an id says whose the id is.
  bool check_id(const Value& entry) {
    const Value* value = entry.find("TopicId");
    if (value == nullptr || !value->field().versions.has(version_)) return true;
    const FieldRule& rule = *plan_of(value->field()).rule;
    const std::string_view id = value->text();
    if (is_zero_id(id) && !rule.closes) return true;
    for (const std::string_view field : {"Name", "TopicName"}) {
      const Value* name = entry.find(field);
      if (name == nullptr || !name->field().versions.has(version_) || name->text().empty()) continue;
      // With an error, the broker may only be repeating a pair that the client made up.
      const Value* error = entry.find("ErrorCode");
      if (error != nullptr && error->error() != ErrorCode::none) return true;
      if (error != nullptr) context_.environment.learn_topic(id, ClusterNameView(name->text()));
      const std::optional<ClusterName> known = context_.environment.topic_name(id);
      return !known || context_.principal().find_topic(*known).has_value();
    }
    return allowed_topic(rule, id).has_value();
  }

  std::optional<Topic> allowed_topic(const FieldRule& rule, std::string_view key) {
    std::optional<Topic> topic = check_reply_topic(context_, rule, key);
    if (!topic && rule.closes && !context_.must_rerun()) throw MalformedMessage(forbidden_topic_fault);
    return topic;
  }

  bool single(Value& value, Value& entry) {
    if (value.field().type == Type::structure) return structure(value);
    const FieldRule& rule = *plan_of(value.field()).rule;
    Exchange& exchange = context_.exchange;
    const auto for_client = [&](std::string_view name) {
      const std::optional<ClientName> shown = context_.to_client_name(ClusterNameView(name));
      return shown ? std::optional(shown->text()) : std::nullopt;
    };
    switch (rule.role) {
      case Role::topic: return restore_topic(value, entry, rule);
      case Role::group: group_ = ClusterName(value.text()); return restore_id(value, Kind::group);
      case Role::transaction: return restore_id(value, Kind::transaction);
      case Role::coordinator_key: return restore_id(value, exchange.coordinator_kind);
      case Role::resource:
        if (is_resource(entry, Resource::topic)) return restore_topic(value, entry, rule);
        if (is_resource(entry, Resource::group)) return restore_id(value, Kind::group);
        return is_resource(entry, Resource::broker);
      case Role::stored_topic: {
        const std::optional<std::string> name = for_client(value.text());
        value.set(name.value_or(""));
        return name || !value.field().is_array;
      }
      case Role::setting:
        if (entry["Name"].text() == dead_letter_setting) value.set(for_client(value.text()).value_or(""));
        return true;
      case Role::protocol_type: exchange.consumer_bytes = value.text() == "consumer"; return true;
      case Role::subscription:
        if (exchange.consumer_bytes) value.set(rename_in_subscription(value.text(), for_client));
        return true;
      case Role::assignment:
        if (exchange.consumer_bytes) value.set(rename_in_assignment(value.text(), for_client));
        return true;
      case Role::host: return map_host(context_, entry);
      case Role::client_host: value.set('/' + context_.environment.local_host()); return true;
      case Role::error_text: value.set(scrub(context_, value.text())); return true;
      case Role::topic_operations:
      case Role::group_operations:
      case Role::cluster_operations:
        if (value.number() != std::numeric_limits<int32_t>::min())
          value.set(authorized_operations(rule.role, value.number()));
        return true;
      case Role::fetch_session:
        hooks::remember_fetch_session(context_.session, static_cast<int32_t>(value.number()));
        return true;
      case Role::topic_id:
      case Role::plain:
      case Role::records:
      case Role::hooked: return true;
    }
    return false;
  }

  /// `of_proxy` is what the broker allows the proxy's own account.
  int64_t authorized_operations(Role role, int64_t of_proxy) const {
    const Principal& principal = context_.principal();
    if (role == Role::topic_operations) return of_proxy & topic_operations_.bits();
    if (role == Role::group_operations) return of_proxy & principal.operations_on(Kind::group, group_).bits();
    const Operations on_cluster = principal.cluster_operations();
    return on_cluster.has(Operation::describe) ? on_cluster.bits() : 0;
  }

  bool restore_requested(Value& value, Kind kind) {
    const std::span<RequestedName> spellings =
        context_.exchange.find_names(kind, ClusterNameView(value.text()));
    if (spellings.empty()) return false;
    // Mentions are answered in order, so those that have been form a run at the front.
    const auto next = std::ranges::partition_point(spellings, &RequestedName::answered);
    RequestedName& asked = next == spellings.end() ? spellings.back() : *next;
    asked.answered = true;
    if (depth_ == entry_depth_ && spellings.size() > 1 && next == spellings.begin())
      shared_ = Shared{0, value.field().name, spellings};
    value.set(asked.client_name.text());
    return true;
  }

  bool restore_topic(Value& value, const Value& entry, const FieldRule& rule) {
    if ((value.text().empty() && !rule.closes) || (rule.internal && value.text() == "__consumer_offsets"))
      return true;
    const Principal& principal = context_.principal();
    const std::optional<Topic> topic = allowed_topic(rule, value.text());
    topic_operations_ = topic ? principal.usable_operations(*topic) : Operations{};
    if (topic && restore_requested(value, Kind::topic)) return true;
    if (rule.listed) {
      if (!topic || !principal.lists(*topic)) return false;
      value.set(principal.listed_name_of(*topic).text());
      return true;
    }
    // The client may do something with it, but not what would let it see the topic here.
    if (!topic && principal.find_topic(ClusterNameView(value.text()))) return false;
    // Only beside an id can a refused name have reached the broker, encoded.
    const std::optional<ClientName> name = topic || id_beside(entry, version_)
                                               ? context_.to_client_name(ClusterNameView(value.text()))
                                               : std::nullopt;
    if (name) value.set(name->text());
    return name.has_value();
  }

  bool restore_id(Value& value, Kind kind) {
    if (restore_requested(value, kind)) return true;
    const std::optional<ClientName> id = context_.principal().find_id(kind, ClusterNameView(value.text()));
    if (id) value.set(id->text());
    return id.has_value();
  }

  Context& context_;
  int16_t version_;
  int depth_ = 0;  // of arrays
  int entry_depth_ = 1;
  std::optional<Shared> shared_;
  Operations topic_operations_;  // on the latest topic
  ClusterName group_;            // the latest
};

}  // namespace

void map_entries(Context& context, Value& response, Value& array, bool is_only_entry) {
  const ApiRule& rule = rule_of(context.exchange.dialect.key());
  if (rule.inspect != nullptr) rule.inspect(context, response);
  if (context.exchange.is_internal) return array.edit_items().clear();
  if (plan_of(array.field()).matters)
    ResponseMapper(context, is_only_entry && array.field().name == "Groups").array(array, response);
  if (rule.finish != nullptr && !context.must_rerun()) rule.finish(context, response);
}

void map_response(Context& context, Value& response) {
  RefusalMerger merger(context.exchange.refused);
  map_response(context, response, merger);
}

void map_response(Context& context, Value& response, RefusalMerger& merger) {
  const ApiRule& rule = rule_of(context.exchange.dialect.key());
  if (rule.inspect != nullptr) rule.inspect(context, response);
  if (context.exchange.is_internal) return;
  const Value* groups = response.find("Groups");
  ResponseMapper(context, groups != nullptr && groups->items().size() == 1).structure(response);
  if (context.must_rerun()) {
    for (RequestedName& asked : context.exchange.names) asked.answered = false;
    return;
  }
  if (rule.finish != nullptr) rule.finish(context, response);
  if (!context.exchange.refused.empty()) merger.merge(response);
  add_throttle_time(response, std::max(context.throttle_ms, context.exchange.throttle_ms));
}

void add_throttle_time(Value& response, int32_t milliseconds) {
  if (Value* throttle = milliseconds > 0 ? response.find("ThrottleTimeMs") : nullptr)
    throttle->set(std::max<int64_t>(throttle->number(), milliseconds));
}

DecodeOptions response_filter(Context& context) {
  if (context.exchange.dialect.key() != Api::metadata || !context.exchange.is_listing) return {};
  return {.filter = context.exchange.dialect.api->response.find("Topics")->find("Name"),
          .keep = [&principal = context.principal(), &shared = context.environment.shared_listing(),
                   seen = size_t{0}](std::string_view name) mutable {
            if (++seen == SharedListing::many_topics) shared.note_size(seen);
            return principal.may_list(ClusterNameView(name));
          }};
}

void map_addresses(Context& context, Value& brokers) {
  Value::List kept;
  for (Value& broker : brokers.edit_items()) {
    if (map_host(context, broker)) kept.push_back(std::move(broker));
  }
  brokers.edit_items() = std::move(kept);
}

}  // namespace tenantry
