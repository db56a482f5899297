#include "config/sections/defaults.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/policy_keys.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"

namespace tenantry {

void read_defaults(const Setting& table, SharedSpec& spec, Namespaces& spaces) {
  if (spaces.clusters().size() == 1) spec.default_clusters = {spaces.clusters().front().name};
  defaults_keys().read(table, "[defaults]", spec, spaces);
}

void read_default_clusters(const Setting& list, SharedSpec& spec, Namespaces& spaces) {
  spec.default_clusters = read_cluster_names(list, spaces.clusters());
}

void read_listing(const Setting& table, SharedSpec& spec, Namespaces& spaces) {
  listing_keys().read(table, "[listing]", spec, spaces);
}

void read_listed(const Setting& list, SharedSpec& spec, Namespaces& spaces) {
  for (const Setting& item : list.items()) {
    for (const std::string& text : item.comma_separated()) {
      if (std::optional<NamespacePattern> pattern = parse_namespace_pattern(text)) {
        spaces.expect(*pattern, item.place());
        spec.listing.push_back(std::move(*pattern));
      } else {
        item.fault(fmt::format(R"(cannot list {}; write "tenant/ns" or "tenant/*")", printable(text)));
      }
    }
  }
}

void read_unowned(const Setting& table, SharedSpec& spec, Namespaces& spaces) {
  table.is_table_of("[unowned]", kind_keys);
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    for (const Setting& item : table[kind_keys.at(index)].items()) {
      std::optional<std::string> name = item.text();
      if (!name) continue;
      if (kind == Kind::topic && !is_valid_topic(*name)) {
        item.fault(fmt::format("{} is not a topic's name; give one whole name of A-Z a-z 0-9 . _ -",
                               printable(*name)));
        continue;
      }
      spaces.add_unowned(kind, *name, item.place());
      spec.unowned.at(index).push_back(std::move(*name));
    }
  }
}

void hide_state_topic(const std::string& topic, const Place& place, SharedSpec& spec, Namespaces& spaces) {
  std::vector<std::string>& unowned = spec.unowned.at(static_cast<size_t>(Kind::topic));
  if (is_reserved(Kind::topic, ClusterNameView(topic)) || std::ranges::find(unowned, topic) != unowned.end())
    return;
  spaces.add_unowned(Kind::topic, topic, place);
  unowned.push_back(topic);
}

}  // namespace tenantry
