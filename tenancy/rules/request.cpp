// Maps a request in two passes. The first takes out what is refused and changes no name, so that a refusal
// can quote the request as it was written. The second renames what is left.
#include <stdexcept>

#include "protocol/consumer_protocol.h"
#include "protocol/frame.h"
#include "tenancy/access/acl.h"
#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/partition_changes.h"

namespace tenantry {
namespace {

std::optional<std::string_view> text_or_null(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(value.text());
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

std::optional<Refusal> check_cluster(const Context& context, Operation operation) {
  if (operation == Operation::any || context.principal().cluster_operations().has(operation))
    return std::nullopt;
  return refuse_cluster_action("the ACLs do not allow it " + std::string(name_of(operation)) +
                               " on the cluster");
}

class RequestChecker {
 public:
  explicit RequestChecker(Context& context) : context_(context) {}

  std::vector<FieldRefusal> refused_entries;
  bool emptied = false;  // a top-level array lost all its entries

  std::optional<FieldRefusal> structure(Value& entry) {
    for (Value& member : entry.edit_items()) {
      if (!is_visited(member, context_.version())) continue;
      std::optional<FieldRefusal> failure =
          member.field().is_array ? array(member, entry) : single(member, entry);
      if (failure) return failure;
    }
    return std::nullopt;
  }

 private:
  std::optional<FieldRefusal> single(Value& value, Value& entry) {
    if (value.field().type == Type::structure) return value.is_null() ? std::nullopt : structure(value);
    const FieldRule& rule = *plan_of(value.field()).rule;
    if (rule.role == Role::records) {
      map_batch(value, entry, rule);
      return std::nullopt;
    }
    std::optional<Refusal> refusal = check(value, entry, rule);
    if (!refusal) return std::nullopt;
    return FieldRefusal{std::move(*refusal),
                        rule.role == Role::topic_id ? to_hex(value.text()) : std::string(value.text()),
                        rule.quiet};
  }

  std::optional<FieldRefusal> array(Value& array, Value& entry) {
    if (array.items().empty()) return std::nullopt;
    const Field* answered_in = plan_of(array.field()).answered_in;
    const bool top_level = &entry == context_.request;
    Value::List& elements = array.edit_items();
    if (top_level) has_several_entries_ = elements.size() > 1;
    size_t kept = 0;
    for (size_t position = 0; position < elements.size(); ++position) {
      std::optional<FieldRefusal> failure = single(elements[position], entry);
      if (!failure) {
        if (kept != position) elements[kept] = std::move(elements[position]);
        ++kept;
      } else if (!failure->quiet) {
        if (answered_in == nullptr) return failure;
        const Value& element = elements[position];
        const size_t nested = elements_within(element) * bytes_per_refused_element;
        context_.take_memory(nested);
        Exchange& exchange = context_.exchange;
        exchange.refused.push_back(
            {refusal_entry(exchange.dialect, *answered_in, element, failure->refusal), position,
             top_level ? std::nullopt : std::optional(std::string(entry["GroupId"].text()))});
        const RefusedEntry& refused = exchange.refused.back();
        const size_t bytes =
            sizeof refused + refused.entry.footprint() + (refused.group ? refused.group->size() : 0);
        context_.take_memory(bytes - std::min(bytes, nested));
        exchange.refused_bytes += bytes;
        if (refused_entries.size() < most_reported) refused_entries.push_back(std::move(*failure));
      }
    }
    elements.erase(elements.begin() + static_cast<ptrdiff_t>(kept), elements.end());
    emptied |= top_level && answered_in != nullptr && kept == 0;
    return std::nullopt;
  }

  std::optional<Refusal> check(const Value& value, const Value& entry, const FieldRule& rule) {
    if (rule.role == Role::topic_id) {
      if (!id_decides(value, entry, context_.version())) return std::nullopt;
      return check_topic(value.text(), entry, rule);
    }
    const std::optional<Kind> kind = kind_of(context_, value, entry, rule.role);
    if (!kind) return rule.role == Role::resource ? check_other_resource(entry, rule) : std::nullopt;
    if (*kind == Kind::topic) {
      if (id_beside(entry, context_.version())) return std::nullopt;
      return check_topic(value.text(), entry, rule);
    }
    if (names_nothing(rule, text_or_null(value))) return std::nullopt;
    OrRefusal<ClusterName> id = check_request_id(context_, rule, *kind, ClientNameView(value.text()));
    if (Refusal* refusal = std::get_if<Refusal>(&id)) return std::move(*refusal);
    if (rule.may_create) return check_new_group(context_, entry, std::get<ClusterName>(id));
    if (*kind == Kind::transaction) batches_.set_transaction(std::get<ClusterName>(std::move(id)));
    return std::nullopt;
  }

  std::optional<Refusal> check_topic(std::string_view key, const Value& entry, const FieldRule& rule) {
    OrRefusal<Topic> topic =
        check_request_topic(context_, rule, key, has_several_entries_ ? &first_keys_ : nullptr);
    if (Refusal* refusal = std::get_if<Refusal>(&topic)) return std::move(*refusal);
    last_ = {std::get<Topic>(std::move(topic)), key, rule.role == Role::topic_id};
    return rule.guard != nullptr ? rule.guard(context_, entry, last_.topic) : std::nullopt;
  }

  /// A batch's rule may ask for a look-up, which the second pass may not.
  void map_batch(Value& records, Value& partition, const FieldRule& rule) {
    std::optional<BatchHeader> header = BatchHeader::at_start_of(records.text());
    if (!header) return;
    batches_.enter_topic(context_, rule, last_.topic, last_.key, last_.by_id);
    auto index = static_cast<int32_t>(partition["Index"].number());
    if (const char* fault = batches_.map(context_, index, std::ssize(records.text()), *header))
      throw MalformedMessage(fault);
    batches_.note(context_.exchange, index, *header);
    partition["Index"].set(int64_t{index});
    records.set(std::string(header->bytes()).append(records.text().substr(BatchHeader::size)));
  }

  std::optional<Refusal> check_other_resource(const Value& entry, const FieldRule& rule) const {
    const bool broker = is_resource(entry, Resource::broker);
    if (broker && rule.operation == Operation::describe_configs)
      return check_cluster(context_, rule.operation);
    if (broker || is_resource(entry, Resource::broker_logger) ||
        is_resource(entry, Resource::client_metrics)) {
      return refuse_cluster_action("these settings belong to the whole cluster");
    }
    return refuse(ErrorCode::invalid_request, "Unknown resource type.");
  }

  struct AllowedTopic {
    Topic topic;
    std::string_view key;
    bool by_id = false;
  };

  Context& context_;
  bool has_several_entries_ = false;
  FirstKeys first_keys_;
  AllowedTopic last_;
  BatchMapper batches_;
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
                                       [&](std::string_view name) { return stored_name(name, true); }));
    } else if (rule.role == Role::assignment && exchange.consumer_bytes) {
      value.set(rename_in_assignment(value.text(), [&](std::string_view name) { return stored_name(name); }));
    } else if (rule.role == Role::stored_topic) {
      value.set(stored_name(value.text()));
    } else if (const std::optional<Kind> kind = kind_of(context_, value, entry, rule.role)) {
      rename(value, entry, *kind, rule);
    }
  }

  std::string stored_name(std::string_view written, bool to_read = false) {
    return context_.to_cluster_name(ClientNameView(written), to_read).text();
  }

  void rename(Value& value, const Value& entry, Kind kind, const FieldRule& rule) {
    const Principal& principal = context_.principal();
    RequestedName name{kind, {}, ClientName(value.text())};
    if (kind != Kind::topic) {
      if (names_nothing(rule, value.text())) return;
      name.cluster_name = std::get<ClusterName>(principal.resolve_id(kind, name.client_name));
    } else if (id_beside(entry, context_.version())) {
      // The id was checked and the name was not, so the name must mean nothing foreign.
      if (!name.client_name.empty()) value.set(stored_name(value.text()));
      return;
    } else {
      Topic topic = std::get<Topic>(principal.resolve_topic(name.client_name));
      context_.session.client_names.note(principal, topic, name.client_name, rule.to_read);
      name.cluster_name = std::move(topic.cluster_name);
    }
    value.set(name.cluster_name.text());
    context_.take_memory(sizeof name + 2 * name.cluster_name.size() + name.client_name.size());
    if (!rule.not_in_reply) context_.exchange.names.push_back(std::move(name));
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

Value refuse_request(Context& context, const Value& request, const Refusal& refusal, std::string_view name) {
  const Dialect dialect = context.exchange.dialect;
  // Starting a fetch session afresh is part of the protocol, and nothing for an operator to see.
  if (refusal.code != ErrorCode::fetch_session_id_not_found)
    context.environment.refused(*dialect.api, name, refusal);
  context.take_memory(elements_within(request) * bytes_per_refused_element);
  return refusal_reply(dialect, request, refusal);
}

std::optional<Value> map_request(Context& context, Value& request) {
  const Dialect dialect = context.exchange.dialect;
  const ApiRule& rule = rule_of(dialect.key());
  context.request = &request;
  if (const Value* dry_run = request.find("ValidateOnly")) context.exchange.dry_run = dry_run->number() != 0;

  if (rule.answer != nullptr) {
    Value reply = rule.answer(context, request);
    return context.must_rerun() ? std::nullopt : std::optional(std::move(reply));
  }
  if (rule.handling != Handling::mapped) throw std::logic_error("the table maps no such request");

  RequestChecker checker(context);
  std::optional<Refusal> refusal = check_cluster(context, rule.on_cluster);
  if (!refusal && rule.prepare != nullptr) refusal = rule.prepare(context, request);
  const std::optional<FieldRefusal> whole =
      refusal ? FieldRefusal{std::move(*refusal)} : checker.structure(request);
  if (context.must_rerun()) return std::nullopt;

  if (whole) return refuse_request(context, request, whole->refusal, whole->name);
  for (const FieldRefusal& failure : checker.refused_entries) {
    context.environment.refused(*dialect.api, failure.name, failure.refusal);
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
  charge_partition_changes(context);
  return std::nullopt;
}

}  // namespace tenantry
