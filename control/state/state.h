// What the state topic says: live changes to the policy, and the topic registry.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/persistent_map.h"
#include "config/overlay.h"
#include "control/state/state_record.h"
#include "tenancy/access/team.h"

namespace tenantry {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

/// From a cluster's name to a topic's id there, in hex.
using TopicIds = std::map<std::string, std::string>;

struct TopicRecord {
  std::string space;
  std::string name;
  bool active = true;
  int32_t partitions = 0;
  TopicIds ids;

  bool operator==(const TopicRecord&) const = default;
};

/// A topic that is being deleted, or lately was. Its ids tell it from a new topic of the same name.
struct Deletion {
  std::string space;
  std::string name;
  TopicIds ids;
  std::set<std::string> pending;  // clusters that may still have it
  int64_t since = 0;              // seconds since 1970

  bool operator==(const Deletion&) const = default;
};

/// Of one that has an end.
inline constexpr std::chrono::days longest_throttle{365};

/// An `Overlay` as the state keeps it: tokens and grants go by `holder_of`, and not by login.
struct LiveObjects {
  using ByHolder = PersistentMap<Overlay::Pair, std::string>;

  PersistentMap<std::string, std::string> namespaces;
  PersistentMap<std::string, std::string> ontologies;
  PersistentMap<std::string, std::string> clients;
  ByHolder grants;
  ByHolder tokens;
  std::optional<std::string> listing;
  std::optional<std::string> defaults;
  PersistentMap<std::string, std::string> tenants;
  PersistentMap<std::string, Restriction> restrictions;  // by the whole key of their records
  TeamsByHome teams;

  bool operator==(const LiveObjects&) const = default;
};

/// One holder's grants or tokens, by target or id.
ByName<std::string> held_by(const std::string& holder, const LiveObjects::ByHolder& objects);

/// A copy costs O(1). Topics, groups and transactional ids go by their cluster names.
struct State {
  /// Throws UnreadableRecord, having changed nothing.
  void apply(const StateRecord& record);

  std::shared_ptr<const LiveObjects> overlay = std::make_shared<LiveObjects>();
  PersistentMap<std::string, TopicRecord> topics;
  PersistentMap<std::string, Deletion> deletions;
  /// Names that were left to nobody, each with the namespace whose prefix would take it. Indexed by Kind.
  std::array<PersistentMap<std::string, std::string>, all_kinds.size()> released;
  /// What the proxy writes by itself, apart from topic records.
  PersistentMap<std::string, std::string> notes;
};

/// Indexed by Kind, as the state's keys spell them.
inline constexpr std::array<std::string_view, all_kinds.size()> kind_names{"topic", "group", "transaction",
                                                                           "subject"};

/// Written once and never again, so a topic that has lost its first records lacks it.
inline constexpr std::string_view origin_note = "origin";

/// How tokens and grants name their client. Clients of two tenants can spell one login, so it has the tenant
/// too.
inline std::string holder_of(const Client& client) {
  return client.tenant + '/' + client.login();
}

inline std::string login_in(const std::string& holder) {
  return holder.substr(holder.find('/') + 1);
}

/// The keys of the state topic.
namespace key {

std::string space(std::string_view id);
std::string ontology(std::string_view id);
std::string client(std::string_view login);
std::string grant(std::string_view holder, std::string_view target);
std::string token(std::string_view holder, std::string_view id);
std::string listing();
std::string defaults();
std::string tenant(std::string_view name);
std::string restriction(const Restriction& imposed);
std::string topic(std::string_view cluster_name);
std::string deletion(std::string_view cluster_name);
std::string released(Kind kind, std::string_view cluster_name);
std::string note(std::string_view name);

/// The reverse of `grant` and `token`.
Overlay::Pair holder_and_name(std::string_view key);

}  // namespace key

/// Each as the text of a JSON object.
std::string object_for(const TopicRecord& record);
std::string object_for(const Deletion& deletion);
std::string object_for(const Restriction& restriction);
std::string object_for_heir(const std::string& space);
std::string object_for_note(const std::string& text);

}  // namespace tenantry
