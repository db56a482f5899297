// What the rules remember about one logged-in connection.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenancy/allowance.h"
#include "tenancy/caller.h"
#include "tenancy/topic_list.h"

namespace re2 {
class RE2;
}

namespace tenantry {

/// How this connection has written each topic. Replies that name a topic unasked follow it.
class Spellings {
 public:
  /// By how many bytes the spelling of a topic that this connection reads is longer than its cluster name.
  struct Growth {
    int min;
    int max;
  };

  /// `to_read` marks a subscription or a fetch, whose spelling outranks others. Throws std::length_error
  /// when there are too many spellings to remember.
  void note(const Caller& caller, const Topic& topic, std::string_view written, bool to_read);
  std::string of(const Caller& caller, const Topic& topic) const;
  bool is_ambiguous(std::string_view cluster_name) const;
  void mark_ambiguous(const Caller& caller, const Topic& topic);
  std::optional<Growth> growth() const { return growth_; }

 private:
  /// A spelling is a qualifier, of which a connection has few, and then the end of the cluster name. With a
  /// hash for the name itself, each topic costs 40 bytes, however many a client makes up.
  struct Entry {
    uint32_t qualifier = 0;
    uint8_t shared_end = 0;
    bool as_listed = false;
    bool to_read = false;
    bool ambiguous = false;
  };

  void assign(Entry& entry, std::string_view cluster_name, std::string_view written);
  std::pair<std::string_view, std::string_view> parts_of(const Entry& entry,
                                                         std::string_view cluster_name) const;

  std::unordered_map<size_t, Entry> by_hash_;
  std::vector<std::string> qualifiers_;
  std::optional<Growth> growth_;
};

/// A member of a group under the newer consumer protocol, whose pattern the proxy evaluates.
struct PatternMember {
  std::string pattern;  // empty for none
  bool pattern_known = false;
  std::shared_ptr<const re2::RE2> compiled;
  std::optional<std::vector<std::string>> named;  // cluster names subscribed to by name; absent while unknown
  std::optional<std::vector<std::string>> sent;   // what the broker has been told
  std::weak_ptr<const TopicList> matched_against;
};

struct FetchSession {
  int32_t id = 0;
  /// The client believes that it holds a topic which was refused, so it must start afresh.
  bool out_of_step = false;
};

struct StoredTopology;

struct Session {
  explicit Session(Caller who) : caller(std::move(who)) {}

  Caller caller;
  Spellings spellings;
  /// Ids that this connection was allowed. A deleted topic's id stays, as broker sessions may still hold it.
  TextMap<std::string> topic_names;
  Allowance vain_lookups;
  std::vector<FetchSession> fetch_sessions;
  /// Only while a streams group is refusing this connection's topology.
  std::shared_ptr<StoredTopology> stored_topology;
  /// Classic groups joined with a protocol type other than `consumer`, by `member_key`.
  TextMap<bool> opaque_members;
  TextMap<PatternMember> pattern_members;
};

inline std::string member_key(std::string_view group, std::string_view member) {
  return std::to_string(group.size()).append(1, ':').append(group).append(member);
}

/// For memories that can be rebuilt: drops one entry of a map that has reached its cap.
template <typename Map>
void make_room(Map& map, size_t cap) {
  if (map.size() >= cap) map.erase(map.begin());
}

}  // namespace tenantry
