#include "tenancy/ownership.h"

#include <algorithm>
#include <set>

#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

/// Whether what follows a prefix goes on as `<app id>.<topic>`.
bool has_app_id(std::string_view rest, char separator) {
  const size_t at = rest.find(separator, 1);
  return at != std::string_view::npos && at + 1 < rest.size() && (separator != '.' || rest.front() != '.');
}

}  // namespace

bool is_internal_topic(std::string_view name) {
  constexpr std::array<std::string_view, 5> internal{"__consumer_offsets", "__transaction_state",
                                                     "__share_group_state", "__cluster_metadata",
                                                     "__remote_log_metadata"};
  return std::ranges::find(internal, name) != internal.end();
}

bool is_reserved(Kind kind, ClusterNameView name) {
  const std::string_view cluster_name = name.text();
  if (kind == Kind::subject && (cluster_name.starts_with(':') || cluster_name == "*" ||
                                cluster_name == "__GLOBAL" || cluster_name == "__EMPTY"))
    return true;
  if (!cluster_name.starts_with('_')) return false;
  if (cluster_name.starts_with("_tenantry")) return true;
  return kind == Kind::topic && is_internal_topic(cluster_name);
}

Ownership::Ownership(const SharedSpec& spec, Kind kind, Reading reading) : kind_(kind), reading_(reading) {
  const auto key = [&](const std::string& text) {
    return reading == Reading::exact ? text : fold_dots(text);
  };
  const std::vector<Namespace>& spaces = spec.namespaces;
  for (const Namespace& space : spaces) {
    if (kind != Kind::topic) break;
    for (const auto& [local_name, cluster_name] : space.pins)
      pins_.emplace(key(cluster_name), Owner{&space, false, &local_name});
  }
  // Adopted stems go in first: of a stem and a prefix with the same text, the stem wins.
  for (const Namespace& space : spaces) {
    for (const NamePattern& pattern : space.adopted(kind)) {
      if (pattern.is_stem) {
        stems_[key(pattern.text)].push_back({&space, true});
      } else {
        pins_.emplace(key(pattern.text), Owner{&space, true});
      }
    }
  }
  for (const Namespace& space : spaces) stems_[key(space.prefix)].push_back({&space, false});

  for (const std::string& name : spec.unowned.at(static_cast<size_t>(kind)))
    pins_.emplace(key(name), Owner{});

  std::set<size_t, std::greater<>> lengths;
  for (const auto& [stem, owners] : stems_) lengths.insert(stem.size());
  stem_lengths_.assign(lengths.begin(), lengths.end());
}

Owner Ownership::owner_of(ClusterNameView name) const {
  if (is_reserved(kind_, name)) return {};
  const std::string_view cluster_name = name.text();
  if (const auto pin = pins_.find(cluster_name); pin != pins_.end()) return pin->second;
  for (const size_t length : stem_lengths_) {
    if (length > cluster_name.size()) continue;
    const auto stem = stems_.find(cluster_name.substr(0, length));
    if (stem == stems_.end()) continue;
    for (const Owner& owner : stem->second) {
      if (owner.adopted || kind_ != Kind::topic) return owner;
      const std::string_view rest = cluster_name.substr(length);
      if (owner.space->app_id.empty() || has_app_id(rest, reading_ == Reading::exact ? '.' : '_'))
        return owner;
    }
  }
  return {};
}

bool Ownership::is_kept_from_all(ClusterNameView name) const {
  const auto listed = pins_.find(name.text());
  return listed != pins_.end() && listed->second.space == nullptr;
}

std::vector<const Namespace*> Ownership::claimants(std::string_view text) const {
  std::vector<const Namespace*> spaces;
  if (const auto pinned = pins_.find(text); pinned != pins_.end() && pinned->second.space != nullptr)
    spaces.push_back(pinned->second.space);
  for (const size_t length : stem_lengths_) {
    const auto stem = length > text.size() ? stems_.end() : stems_.find(text.substr(0, length));
    if (stem == stems_.end()) continue;
    for (const Owner& owner : stem->second) spaces.push_back(owner.space);
  }
  return spaces;
}

}  // namespace tenantry
