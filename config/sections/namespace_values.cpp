#include "config/sections/namespace_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/codecs.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"

namespace tenantry {

void read_prefix(const Setting& field, Namespace& space, Namespaces& spaces) {
  const std::optional<std::string> prefix = field.text();
  if (!prefix) return;
  if (!std::ranges::all_of(*prefix, is_topic_letter)) {
    field.fault(
        fmt::format("prefix {} is not in Kafka's alphabet; use only A-Z a-z 0-9 . _ -", printable(*prefix)));
  } else if (prefix->size() >= max_topic_length) {
    field.fault(
        fmt::format("this prefix leaves no room in Kafka's {} characters; shorten it", max_topic_length));
  } else {
    space.prefix = *prefix;
    spaces.claims().add_prefix(space, field.place());
  }
}

std::string read_app_id(const Setting& field) {
  const std::optional<std::string> app_id = field.text();
  if (app_id && !is_valid_part(*app_id)) {
    field.fault(fmt::format("app_id {} is not valid; use {}", printable(*app_id), part_rule));
  }
  return app_id.value_or("");
}

void read_own_clusters(const Setting& list, Namespace& space, Namespaces& spaces) {
  space.clusters = read_cluster_names(list, spaces.clusters());
}

void read_adopted(const Setting& table, Namespace& space, Namespaces& spaces) {
  if (!table.is_table_of("adopt", kind_keys)) return;
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    for (const Setting& item : table[kind_keys.at(index)].items()) {
      const std::optional<std::string> text = item.text();
      if (!text) continue;
      if (kind == Kind::subject && !topic_ending_of(*text).empty()) {
        item.fault(
            fmt::format("subject {} is a topic's, and goes with it; adopt the topic", printable(*text)));
      } else if (std::optional<NamePattern> pattern = parse_name_pattern(kind, *text)) {
        spaces.claims().add_adopted(space, kind, *pattern, item.place());
        space.adopt.at(index).push_back(std::move(*pattern));
      } else {
        item.fault(fmt::format("cannot adopt {}; give one whole name{}, or a stem with one * at its end",
                               printable(*text), kind == Kind::topic ? " of A-Z a-z 0-9 . _ -" : ""));
      }
    }
  }
}

Json write_adopted(const Namespace& space) {
  Json adopted = Json::object();
  for (const Kind kind : all_kinds) {
    // A script may send this back, and release 0.1.0 drops a namespace with a key that it does not know.
    if (kind == Kind::subject && space.adopted(kind).empty()) continue;
    adopted[std::string(kind_keys.at(static_cast<size_t>(kind)))] = codec::as_written(space.adopted(kind));
  }
  return adopted;
}

void read_pins(const Setting& table, Namespace& space, Namespaces& spaces) {
  for (const Setting& entry : table.entries()) {
    if (entry.is<Node::Table>()) {
      entry.fault_in_key(R"(put a local name with dots in quotes, as in "orders.v2" = "old.orders.v2")");
      continue;
    }
    const std::optional<std::string> topic = entry.text();
    if (!topic) continue;
    if (!std::ranges::all_of(entry.key(), is_topic_letter) || !is_valid_topic(*topic)) {
      entry.fault(fmt::format("cannot pin {} as {}; give two topic names of A-Z a-z 0-9 . _ -",
                              printable(*topic), printable(entry.key())));
      continue;
    }
    spaces.claims().add_pinned(space, *topic, entry.place());
    space.pins.emplace(entry.key(), *topic);
  }
}

Json write_pins(const Namespace& space) {
  auto pins = space.pins;
  for (const Ontology& ontology : space.ontologies) {
    for (const std::string& topic : ontology.topics()) {
      if (const auto pin = pins.find(topic); pin != pins.end() && pin->second == topic) pins.erase(pin);
    }
  }
  return codec::each_value(codec::as_is)(pins);
}

}  // namespace tenantry
