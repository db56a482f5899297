// What the state topic says: live changes to the policy, and the topic registry.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "config/overlay.h"
#include "control/state/state_record.h"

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

/// Topics, groups and transactional ids go by their cluster names.
struct State {
  /// Throws UnreadableRecord, having changed nothing.
  void apply(const StateRecord& record);

  /// Copies share it until one of them changes it, so the pointer tells whether it has changed. Its tokens
  /// and grants go by `holder_of`.
  std::shared_ptr<const Overlay> overlay = std::make_shared<Overlay>();
  ByName<TopicRecord> topics;
  ByName<Deletion> deletions;
  /// Names that were left to nobody, each with the namespace whose prefix would take it. Indexed by Kind.
  std::array<ByName<std::string>, all_kinds.size()> released;
  /// What the proxy writes by itself, apart from topic records. Copies share it as they do the overlay.
  std::shared_ptr<const ByName<std::string>> notes = std::make_shared<ByName<std::string>>();
};

/// Written once and never again, so a topic that has lost its first records lacks it.
inline constexpr std::string_view origin_note = "origin";

/// How tokens and grants name their client. Clients of two tenants can spell one login, so it has the tenant
/// too.
inline std::string holder_of(const Client& client) {
  return client.tenant + '/' + client.login();
}

/// The keys of the state topic.
namespace key {

std::string space(std::string_view id);
std::string ontology(std::string_view id);
std::string client(std::string_view login);
std::string grant(std::string_view holder, std::string_view target);
std::string token(std::string_view holder, std::string_view id);
std::string listing();
std::string topic(std::string_view cluster_name);
std::string deletion(std::string_view cluster_name);
std::string released(Kind kind, std::string_view cluster_name);
std::string note(std::string_view name);

}  // namespace key

/// Each as the text of a JSON object.
std::string object_for(const TopicRecord& record);
std::string object_for(const Deletion& deletion);
std::string object_for_heir(const std::string& space);
std::string object_for_note(const std::string& text);

}  // namespace tenantry
