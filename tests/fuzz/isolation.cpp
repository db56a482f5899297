#include "tests/fuzz/isolation.h"

#include "protocol/consumer_protocol.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/unit/support/samples.h"

namespace tenantry::fuzz {
namespace {

constexpr std::string_view refused_prefix = "_tenantry.refused.";

bool is_at_home(std::string_view cluster_name) {
  return cluster_name.starts_with("acme.prod.") && !cluster_name.starts_with("acme.prod.inner_");
}

bool is_visible_topic(std::string_view name) {
  return is_at_home(name) || name.starts_with("shared.pub.") || name.starts_with("shared.aux.");
}

enum class Holds : uint8_t { nothing, topic, topic_id, home_id, host, free_text };

/// Read from the field's name where that tells, so that a wrong row in the rule table shows too.
Holds what_is_in(const Field& field, const Value& entry) {
  const std::string_view name = field.name;
  if (field.type == Type::uuid) return name == "TopicId" ? Holds::topic_id : Holds::nothing;
  if (field.type != Type::string || name.ends_with("Regex") || name.ends_with("Pattern"))
    return Holds::nothing;
  if (contains(name, "Topic") || (name == "Name" && contains(entry.field().name, "Topic")))
    return Holds::topic;
  if (contains(name, "GroupId") || contains(name, "TransactionalId")) return Holds::home_id;
  if (name.ends_with("ErrorMessage")) return Holds::free_text;
  switch (role_of(field)) {
    case Role::topic: return Holds::topic;
    case Role::group:
    case Role::transaction:
    case Role::coordinator_key: return Holds::home_id;
    case Role::resource:
      if (is_resource(entry, Resource::broker)) return Holds::nothing;
      return is_resource(entry, Resource::topic) ? Holds::topic : Holds::home_id;
    case Role::setting: return entry["Name"].text() == dead_letter_setting ? Holds::topic : Holds::nothing;
    case Role::host: return Holds::host;
    default: return Holds::nothing;
  }
}

/// The topics that a broker can read in a consumer's subscription or assignment.
std::vector<std::string> topics_within(const Value& bytes) {
  const Role role = role_of(bytes.field());
  if (role != Role::subscription && role != Role::assignment) return {};
  const auto rename = role == Role::subscription ? rename_in_subscription : rename_in_assignment;
  // A name is also met in a section that then fails to parse, and such a section keeps its names.
  const auto marked = [](std::string_view name) { return "<read>" + std::string(name); };
  std::vector<std::string> topics;
  const std::string renamed =
      rename(bytes.text(), [&](std::string_view name) { return marked(topics.emplace_back(name)); });
  std::erase_if(topics,
                [&](const std::string& name) { return name.empty() || !contains(renamed, marked(name)); });
  return topics;
}

using Visit = std::function<void(Holds holds, std::string_view text, const Value& entry)>;

/// Visits each text that is not empty, and the topics within a consumer's subscription or assignment.
void for_each_name(const Value& entry, int16_t version, bool consumer_bytes, const Visit& visit) {
  if (const Value* type = entry.is_null() ? nullptr : entry.find("ProtocolType")) {
    consumer_bytes = type->text() == "consumer";
  }
  for (const Value& member : entry.items()) {
    const Field& field = member.field();
    if (!field.versions.has(version)) continue;
    for (const Value& one : field.is_array ? std::span<const Value>(member.items()) : std::span(&member, 1)) {
      if (field.type == Type::structure) {
        for_each_name(one, version, consumer_bytes, visit);
      } else if (field.type == Type::bytes) {
        if (!consumer_bytes) continue;
        for (const std::string& topic : topics_within(one)) visit(Holds::topic, topic, entry);
      } else if (holds_text(field) && !one.text().empty()) {
        visit(what_is_in(field, entry), one.text(), entry);
      }
    }
  }
}

bool changes_topics(Api api) {
  using enum Api;
  constexpr std::array changing{produce,
                                create_topics,
                                delete_topics,
                                create_partitions,
                                delete_records,
                                alter_configs,
                                incremental_alter_configs,
                                add_partitions_to_txn};
  return std::ranges::find(changing, api) != changing.end();
}

/// Whether the broker named something of the client's own that it knows by this name.
bool is_explained(std::string_view shown, const Heard& heard) {
  const std::string at_home = "acme.prod." + std::string(shown);
  return contains(heard.from_client, shown) ||
         (is_at_home(at_home) && contains(heard.from_broker, at_home)) ||
         contains(heard.from_broker, refused_prefix);
}

bool quotes(std::string_view text, const std::string& word) {
  return contains(' ' + std::string(text) + ' ', ' ' + word + ' ');
}

}  // namespace

void require_isolated_request(const Forwarded& sent) {
  const bool changing = changes_topics(sent.dialect.key());
  const auto is_usable = [&](std::string_view topic) {
    return is_visible_topic(topic) && !(changing && topic.starts_with("shared.aux."));
  };
  const auto check = [&](Holds holds, std::string_view text, const Value& entry) {
    bool allowed = true;
    if (holds == Holds::topic) {
      const Value* id = entry.find("TopicId");
      const bool id_decides = id != nullptr && !is_zero_id(id->text());
      allowed = (id_decides ? is_visible_topic(text) : is_usable(text)) || text.starts_with(refused_prefix) ||
                text == "_tenantry.none";
    } else if (holds == Holds::topic_id) {
      const auto topic = cluster_topics.find(text);
      allowed = is_zero_id(text) || (topic != cluster_topics.end() && is_usable(topic->second));
    } else if (holds == Holds::home_id) {
      allowed = is_at_home(text);
    }
    if (!allowed)
      fail("a name that is not the client's reached the broker in " + title_of(sent.dialect),
           printable(text));
  };
  for_each_name(sent.request, sent.dialect.version, false, check);
}

void require_isolated_reply(const Value& reply, Dialect dialect, const Heard& heard, StandInHost& host) {
  const auto check = [&](Holds holds, std::string_view text, const Value& entry) {
    bool allowed = true;
    if (holds == Holds::topic) {
      allowed = is_visible_topic(text) || is_explained(text, heard) ||
                (dialect.key() == Api::describe_transactions && text == "__consumer_offsets");
    } else if (holds == Holds::topic_id && !is_zero_id(text)) {
      // A name beside an id is the broker's word on whose it is, and is checked by itself.
      const Field* name = Sample{dialect}.name_in(entry.field());
      allowed = (name != nullptr && !entry[name->name].text().empty()) || contains(heard.from_client, text) ||
                is_visible_topic(host.topic_name(text).value_or(ClusterName()).text());
    } else if (holds == Holds::home_id) {
      allowed = is_at_home(text) || is_explained(text, heard);
    } else if (holds == Holds::host) {
      allowed = text == host.advertised;
    } else if (holds == Holds::free_text) {
      for (const std::string word : {"beta.prod.secret", "acme.prod.inner_secret", "secret-broker:9092"}) {
        allowed &= !quotes(text, word) || is_explained(word, heard);
      }
    }
    if (!allowed) fail("a name that is not the client's reached it in " + title_of(dialect), printable(text));
  };
  for_each_name(reply, dialect.version, false, check);
}

}  // namespace tenantry::fuzz
