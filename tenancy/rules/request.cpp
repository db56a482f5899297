// Maps a request in two passes. The first takes out what is refused and changes no name, so that a refusal
// can quote the request as it was written. The second renames what is left.
#include <stdexcept>

#include "protocol/consumer_protocol.h"
#include "protocol/frame.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

template <typename T>
std::optional<Refusal> refusal_in(OrRefusal<T>&& result) {
  Refusal* refusal = std::get_if<Refusal>(&result);
  return refusal == nullptr ? std::nullopt : std::optional(std::move(*refusal));
}

/// The kind of name in a field; nothing if it holds none.
std::optional<Kind> kind_of(const Context& context, const Value& value, const Value& entry, Role role) {
  switch (role) {
    case Role::topic: return Kind::topic;
    case Role::group: return Kind::group;
    case Role::transaction: return Kind::transaction;
    case Role::coordinator_key: return context.exchange.coordinator_kind;
    case Role::resource:
      if (is_resource(entry, Resource::topic)) return Kind::topic;
      return is_resource(entry, Resource::group) ? std::optional(Kind::group) : std::nullopt;
    case Role::setting:
      return entry["Name"].text() == dead_letter_setting && !value.text().empty() ? std::optional(Kind::topic)
                                                                                  : std::nullopt;
    default: return std::nullopt;
  }
}

/// Whether an id field decides for its entry: it is set, or there is no name beside it.
bool id_decides(const Value& id, const Value& entry, int16_t version) {
  const Value* name = entry.find("Name");
  return !is_zero_id(id.text()) || name == nullptr || !name->field().versions.has(version);
}

bool is_visited(const Value& member, int16_t version) {
  return member.field().versions.has(version) && plan_of(member.field()).matters;
}

size_t elements_within(const Value& value) {
  if (value.field().type != Type::structure || value.is_null()) return 0;
  size_t count = 0;
  for (const Value& member : value.items()) {
    if (!member.field().is_array) continue;
    for (const Value& element : member.items()) count += 1 + elements_within(element);
  }
  return count;
}

/// A refusal answers each element, and one number in a request can take this much in the reply.
constexpr size_t bytes_per_refused_element = 640;
/// Further refusals of one request reach only the client.
constexpr size_t most_reported = 10'000;

struct FieldRefusal {
  Refusal refusal;
  std::string name;
  bool quiet = false;
};

class RequestChecker {
 public:
  explicit RequestChecker(Context& context) : context_(context) {}

  std::vector<FieldRefusal> refused_entries;
  bool emptied = false;  // a top-level array lost all its entries

  std::optional<FieldRefusal> structure(Value& entry) {
    for (Value& member : entry.edit_items()) {
      if (!is_visited(member, context_.version())) continue;
      std::optional<FieldRefusal> refused_field =
          member.field().is_array ? array(member, entry) : single(member, entry);
      if (refused_field) return refused_field;
    }
    return std::nullopt;
  }

 private:
  std::optional<FieldRefusal> single(Value& value, const Value& entry) {
    if (value.field().type == Type::structure) return value.is_null() ? std::nullopt : structure(value);
    const FieldRule& rule = *plan_of(value.field()).rule;
    std::optional<Refusal> refusal = check(value, entry, rule);
    if (!refusal) return std::nullopt;
    return FieldRefusal{std::move(*refusal),
                        rule.role == Role::topic_id ? to_hex(value.text()) : std::string(value.text()),
                        rule.quiet};
  }

  std::optional<FieldRefusal> array(Value& array, const Value& entry) {
    if (array.items().empty()) return std::nullopt;
    const Field* answered_in = plan_of(array.field()).answered_in;
    const bool top_level = &entry == context_.request;
    Value::List& elements = array.edit_items();
    size_t kept = 0;
    for (size_t position = 0; position < elements.size(); ++position) {
      std::optional<FieldRefusal> refused_field = single(elements[position], entry);
      if (!refused_field) {
        if (kept != position) elements[kept] = std::move(elements[position]);
        ++kept;
      } else if (!refused_field->quiet) {
        if (answered_in == nullptr) return refused_field;
        const Value& element = elements[position];
        const size_t nested = elements_within(element) * bytes_per_refused_element;
        context_.take_memory(nested);
        Exchange& exchange = context_.exchange;
        exchange.refused.push_back(
            {refusal_entry(exchange.dialect, *answered_in, element, refused_field->refusal), position,
             top_level ? std::nullopt : std::optional(std::string(entry["GroupId"].text()))});
        const RefusedEntry& refused = exchange.refused.back();
        const size_t bytes =
            sizeof refused + refused.entry.footprint() + (refused.group ? refused.group->size() : 0);
        context_.take_memory(bytes - std::min(bytes, nested));
        exchange.refused_bytes += bytes;
        if (refused_entries.size() < most_reported) refused_entries.push_back(std::move(*refused_field));
      }
    }
    elements.erase(elements.begin() + static_cast<ptrdiff_t>(kept), elements.end());
    emptied |= top_level && answered_in != nullptr && kept == 0;
    return std::nullopt;
  }

  std::optional<Refusal> check(const Value& value, const Value& entry, const FieldRule& rule) {
    if (rule.role == Role::topic_id) {
      if (!id_decides(value, entry, context_.version())) return std::nullopt;
      return check_topic(context_.resolve_topic_id(value.text(), rule.operation), entry, rule);
    }
    const std::optional<Kind> kind = kind_of(context_, value, entry, rule.role);
    if (!kind) return rule.role == Role::resource ? check_other_resource(entry, rule) : std::nullopt;
    if (*kind == Kind::topic) {
      if (id_beside(entry, context_.version())) return std::nullopt;
      return check_topic(context_.principal().resolve_topic(value.text(), rule.operation), entry, rule);
    }
    if (value.is_null()) return std::nullopt;
    if (value.text().empty() && rule.when_empty != ErrorCode::none) {
      return refuse(rule.when_empty,
                    *kind == Kind::group ? "GroupId can't be empty." : "TransactionalId can't be empty.");
    }
    return refusal_in(context_.principal().resolve_id(*kind, value.text(), rule.operation));
  }

  std::optional<Refusal> check_topic(OrRefusal<Topic> resolved, const Value& entry, const FieldRule& rule) {
    if (context_.refusal_of_all_topics) return context_.refusal_of_all_topics;
    const Topic* topic = std::get_if<Topic>(&resolved);
    if (topic != nullptr && rule.guard != nullptr) return rule.guard(context_, entry, *topic);
    return refusal_in(std::move(resolved));
  }

  static std::optional<Refusal> check_other_resource(const Value& entry, const FieldRule& rule) {
    const bool broker = is_resource(entry, Resource::broker);
    if (broker && rule.operation == Operation::describe) return std::nullopt;
    if (broker || is_resource(entry, Resource::broker_logger) ||
        is_resource(entry, Resource::client_metrics)) {
      return refuse_cluster_action("these settings belong to the whole cluster");
    }
    return refuse(ErrorCode::invalid_request, "Unknown resource type.");
  }

  Context& context_;
};

class Renamer {
 public:
  explicit Renamer(Context& context) : context_(context) {}

  void structure(Value& entry) {
    for (Value& member : entry.edit_items()) {
      if (!is_visited(member, context_.version()) || member.is_null()) continue;
      if (!member.field().is_array) {
        single(member, entry);
        continue;
      }
      for (Value& element : member.edit_items()) single(element, entry);
    }
  }

 private:
  void single(Value& value, const Value& entry) {
    if (value.field().type == Type::structure) return structure(value);
    const FieldRule& rule = *plan_of(value.field()).rule;
    Exchange& exchange = context_.exchange;
    if (rule.role == Role::topic_id) {
      note_id(value, entry);
    } else if (rule.role == Role::protocol_type) {
      exchange.consumer_bytes = value.text() == "consumer";
    } else if (rule.role == Role::subscription && exchange.consumer_bytes) {
      value.set(rename_in_subscription(value.text(),
                                       [&](auto name) { return context_.to_cluster_name(name, true); }));
    } else if (rule.role == Role::assignment && exchange.consumer_bytes) {
      value.set(
          rename_in_assignment(value.text(), [&](auto name) { return context_.to_cluster_name(name); }));
    } else if (rule.role == Role::stored_topic) {
      value.set(context_.to_cluster_name(value.text()));
    } else if (const std::optional<Kind> kind = kind_of(context_, value, entry, rule.role)) {
      rename(value, entry, *kind, rule);
    }
  }

  void rename(Value& value, const Value& entry, Kind kind, const FieldRule& rule) {
    const Principal& principal = context_.principal();
    RequestedName asked{kind, {}, std::string(value.text())};
    if (kind != Kind::topic) {
      asked.cluster_name = std::get<std::string>(principal.resolve_id(kind, asked.written));
    } else if (id_beside(entry, context_.version())) {
      // The id was checked and the name was not, so the name must mean nothing foreign.
      if (!asked.written.empty()) value.set(context_.to_cluster_name(asked.written));
      return;
    } else {
      Topic topic = std::get<Topic>(principal.resolve_topic(asked.written));
      context_.session.client_names.note(principal, topic, asked.written, rule.to_read);
      asked.cluster_name = std::move(topic.cluster_name);
    }
    value.set(asked.cluster_name);
    context_.take_memory(sizeof asked + 2 * asked.cluster_name.size() + asked.written.size());
    if (!rule.not_in_reply) context_.exchange.names.push_back(std::move(asked));
  }

  /// Where a reply gives the name of a topic that was asked for by id, that name counts as asked.
  void note_id(const Value& id, const Value& entry) {
    const Value* name = entry.find("Name");
    if (is_zero_id(id.text()) || name == nullptr || !name->field().versions.has(context_.version())) return;
    const Topic topic = context_.find_topic_id(id.text()).value();
    context_.exchange.names.push_back(
        {Kind::topic, topic.cluster_name, context_.session.client_names.of(context_.principal(), topic)});
  }

  Context& context_;
};

Value with_refused_entries(Context& context, Value reply) {
  merge_refused(context.exchange, reply);
  return reply;
}

}  // namespace

std::optional<std::string_view> id_beside(const Value& entry, int16_t version) {
  const Value* id = entry.find("TopicId");
  if (id == nullptr || !id->field().versions.has(version) || is_zero_id(id->text())) return std::nullopt;
  return id->text();
}

std::optional<Value> map_request(Context& context, Value& request) {
  const Dialect dialect = context.exchange.dialect;
  const ApiRule& rule = rule_of(dialect.key());
  context.request = &request;
  if (const Value* dry_run = request.find("ValidateOnly")) context.exchange.dry_run = dry_run->number() != 0;

  RequestChecker checker(context);
  std::optional<FieldRefusal> whole;
  if (rule.handling != Handling::mapped) {
    whole = FieldRefusal{refuse(
        rule.refusal, "This cluster does not let its tenants use " + std::string(dialect.api->name) + '.')};
  } else if (std::optional<Refusal> refusal =
                 rule.prepare != nullptr ? rule.prepare(context, request) : std::nullopt) {
    whole = FieldRefusal{std::move(*refusal)};
  } else {
    whole = checker.structure(request);
  }
  if (context.must_rerun()) return std::nullopt;

  if (whole) {
    // Starting a fetch session afresh is part of the protocol, and nothing for an operator to see.
    if (whole->refusal.code != ErrorCode::fetch_session_id_not_found) {
      context.environment.refused(*dialect.api, whole->name, whole->refusal);
    }
    context.take_memory(elements_within(request) * bytes_per_refused_element);
    return refusal_reply(dialect, request, whole->refusal);
  }
  for (const FieldRefusal& refused_field : checker.refused_entries) {
    context.environment.refused(*dialect.api, refused_field.name, refused_field.refusal);
  }
  if (rule.all_or_nothing && !checker.refused_entries.empty()) {
    context.take_memory(elements_within(request) * bytes_per_refused_element);
    return with_refused_entries(context,
                                refusal_reply(dialect, request, {ErrorCode::operation_not_attempted}));
  }
  if (checker.emptied && !rule.always_forward)
    return with_refused_entries(context, new_response(dialect.key()));

  Renamer(context).structure(request);
  context.exchange.index_names();
  if (rule.adjust != nullptr) rule.adjust(context, request);
  if (context.must_rerun())
    throw std::logic_error("a rule asked for something after its request was renamed");
  return std::nullopt;
}

}  // namespace tenantry
