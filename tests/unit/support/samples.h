// Builds a full message of any API from the tables, with a name in every field that takes one.
#pragma once

#include "tests/unit/support/talk.h"

namespace tenantry {

/// What one side of the proxy calls the things in a sample.
struct Names {
  std::string topic;
  std::string topic_id;
  std::string group;
  std::string transaction;
  std::string host;
  int64_t port;
  std::string client_host;
};

inline const Names client_names{"orders", orders_id, "readers", "writer", "proxy", 19093, "/192.0.2.1"};
inline const Names cluster_names{"acme.prod.orders", orders_id, "acme.prod.readers", "acme.prod.writer",
                                 "secret-broker",    9092,      "/secret-proxy"};

inline Role role_of(const Field& field) {
  return plan_of(field).rule == nullptr ? Role::plain : plan_of(field).rule->role;
}

/// Some fields have two meanings. In a sample's second form a resource is a group, a coordinator's key is a
/// transactional id, and a topic that can have both a name and an id has both.
struct Sample {
  Dialect dialect;
  bool second_form = false;

  std::string title() const { return title_of(dialect) + (second_form ? ", second form" : ""); }
  Value request(const Names& names) const { return element(dialect.api->request, names); }
  Value response(const Names& names) const { return element(dialect.api->response, names); }

  Kind kind_in(const Field& field) const {
    switch (role_of(field)) {
      case Role::group: return Kind::group;
      case Role::transaction: return Kind::transaction;
      case Role::resource: return second_form ? Kind::group : Kind::topic;
      case Role::coordinator_key: return second_form && dialect.version > 0 ? Kind::transaction : Kind::group;
      default: return Kind::topic;
    }
  }

  /// The paths to the fields that can hold a name, an id, an address or free text.
  std::vector<Path> paths_in(const Field& message) const {
    std::vector<Path> paths = leaves_of(message, {dialect.version, dialect.version});
    std::erase_if(paths, [](const Path& path) {
      const Role role = role_of(*path.back());
      return !holds_text(*path.back()) || role == Role::plain || role == Role::records ||
             role == Role::protocol_type;
    });
    return paths;
  }

  /// The name beside a topic's id, if this version has one.
  const Field* name_in(const Field& entry) const {
    const Field* name = entry.find("Name") != nullptr ? entry.find("Name") : entry.find("TopicName");
    return name != nullptr && name->versions.has(dialect.version) ? name : nullptr;
  }

  std::string text_for(const Field& field, const Names& names) const {
    switch (role_of(field)) {
      case Role::plain: return field.type == Type::uuid ? zero_id : "x";
      case Role::records: return "records";
      case Role::topic_id: return names.topic_id;
      case Role::protocol_type: return "consumer";
      case Role::subscription: return subscription_to({names.topic}, {names.topic});
      case Role::assignment: return assignment_of({names.topic});
      case Role::host: return names.host;
      case Role::client_host: return names.client_host;
      case Role::error_text: return "Partition " + names.topic + "-0 of group '" + names.group + "' failed.";
      default: break;
    }
    const Kind kind = kind_in(field);
    return kind == Kind::topic ? names.topic : kind == Kind::group ? names.group : names.transaction;
  }

  /// Each array has one element. Patterns are left out.
  Value element(const Field& field, const Names& names) const {
    Value value = Value::element_of(field);
    if (holds_text(field)) value.set(text_for(field, names));
    if (field.type != Type::structure) return value;
    for (Value& member : value.edit_items()) {
      const Field& child = member.field();
      if (!child.versions.has(dialect.version) || child.name.ends_with("Regex") ||
          child.name.ends_with("Pattern")) {
        continue;
      }
      if (child.is_array) {
        member.edit_items().push_back(element(child, names));
      } else if (child.name != "TopicId" || second_form || name_in(field) == nullptr) {
        member = element(child, names);
      }
      if (child.name == "Acks" || child.name == "ReplicaId") member.set(int64_t{-1});
      if (child.name == "NodeId" || child.name == "BrokerId") member.set(int64_t{1});
      if (child.name == "Port") member.set(names.port);
      if (child.name == "KeyType") member.set(int64_t{second_form ? 1 : 0});
      if (child.name == "ResourceType") {
        member.set(static_cast<int64_t>(second_form ? Resource::group : Resource::topic));
      }
      if (role_of(child) == Role::setting) value["Name"].set(dead_letter_setting);
    }
    return value;
  }
};

/// Every offered version of every API with this treatment, in each form that differs.
inline std::vector<Sample> samples_of(Handling handling) {
  std::vector<Sample> samples;
  for (const ApiRule& rule : rule_table()) {
    if (rule.handling != handling) continue;
    for (const Dialect dialect : dialects_of(schema_of(rule.api), offered_versions(rule))) {
      const Sample first{dialect, false};
      const Sample second{dialect, true};
      samples.push_back(first);
      if (first.request(client_names) != second.request(client_names) ||
          first.response(client_names) != second.response(client_names)) {
        samples.push_back(second);
      }
    }
  }
  return samples;
}

}  // namespace tenantry
