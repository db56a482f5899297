// What the rules remember about one logged-in connection.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/rate_limiter.h"
#include "tenancy/principal.h"
#include "tenancy/rules/environment.h"
#include "tenancy/topics/topic_meter.h"

namespace re2 {
class RE2;
}

namespace tenantry {

/// How this connection has written each topic. Replies that name a topic unasked follow it.
class ClientNameCache {
 public:
  /// By how many bytes the spelling of a topic that this connection reads is longer than its cluster name.
  struct Growth {
    int min;
    int max;
  };

  /// When there are more, the least needed are forgotten: replies then use the listed spelling.
  static constexpr size_t capacity = 50'000;

  /// `to_read` marks a subscription or a fetch, whose spelling outranks others.
  void note(const Principal& principal, const Topic& topic, ClientNameView written, bool to_read);
  ClientName of(const Principal& principal, const Topic& topic) const;
  size_t footprint() const;
  std::optional<Growth> growth() const { return growth_; }

 private:
  /// A spelling is a qualifier, of which a connection has few, and then the end of the cluster name. With a
  /// hash for the name itself, each topic costs 56 bytes, however many a client makes up.
  struct Entry {
    const std::string* qualifier = nullptr;
    uint32_t noted_at = 0;  // by the count of notes
    uint8_t shared_end = 0;
    bool as_listed = false;
    bool to_read = false;
  };

  void assign(Entry& entry, ClusterNameView cluster_name, ClientNameView client_name);
  void forget_least_needed();

  std::unordered_map<size_t, Entry> by_hash_;
  std::set<std::string, std::less<>> qualifiers_;
  std::optional<Growth> growth_;
  uint32_t notes_ = 0;
};

/// The topic ids that this connection was allowed. A deleted topic's stays for a while, as a broker's session
/// may still hold it.
class TopicIdCache {
 public:
  const ClusterName* name_of(std::string_view id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : &found->second.cluster_name;
  }
  void add(std::string_view id, const ClusterName& cluster_name, RuleEnvironment& environment);
  size_t size() const { return by_id_.size(); }

 private:
  struct Entry {
    ClusterName cluster_name;
    bool deleted = false;  // at the last sweep
  };
  static constexpr size_t least_sweep = 64;

  TextMap<Entry> by_id_;
  size_t sweep_at_ = least_sweep;
};

/// The most memory that a compiled pattern may take.
inline constexpr size_t max_pattern_bytes = size_t{1} << 20U;

/// A member of a group under the newer consumer protocol, whose pattern the proxy evaluates.
struct PatternMember {
  std::string pattern;  // empty for none
  bool pattern_known = false;
  std::optional<std::vector<ClusterName>> named;  // topics subscribed to by name; absent while unknown
  /// The topics for which the broker has been told what the pattern matches. Zero if it must be told anew.
  TopicHistory::Version matched_at = 0;
};

struct FetchSession {
  int32_t id = 0;
  /// The client believes that it holds a topic which was refused, so it must start afresh.
  bool must_restart = false;
};

struct StoredTopology;

/// The last batch that this connection saw stored on a partition of a LogAppendTime topic.
struct LastAppend {
  int64_t producer_id;
  int16_t epoch;
  int64_t next_sequence;
  int64_t offset;
};

/// The cluster that a connection is bound to.
struct ServingCluster {
  std::string_view name;           // it outlives the connection; empty if every namespace lives there
  bool is_one_of_several = false;  // on its listener, so that a namesake there must not pass for a topic
  bool may_fail_over = false;

  bool holds(const Namespace& space) const { return name.empty() || space.lives_on(name); }
  bool hides(const Namespace& space) const { return is_one_of_several && !holds(space); }
};

struct SessionState {
  explicit SessionState(Principal who) : principal(std::move(who)) {}
  /// Roughly the memory that it takes.
  size_t footprint() const;

  Principal principal;
  ServingCluster cluster;
  std::unique_ptr<ProducerSequences> sequences;  // from its first write on, if it may fail over
  ClientNameCache client_names;
  TopicIdCache topic_ids;
  TopicMeter* topic_meter = nullptr;  // the worker's, while topics' bytes are counted
  RateLimiter failed_lookups;         // of topic ids that do not exist
  std::vector<FetchSession> fetch_sessions;
  /// Only while a streams group is refusing this connection's topology.
  std::shared_ptr<StoredTopology> stored_topology;
  /// Classic groups joined with a protocol type other than `consumer`, by `member_key`.
  TextMap<bool> opaque_members;
  TextMap<PatternMember> pattern_members;
  std::map<PartitionKey, LastAppend> last_appends;
  std::set<std::string> used_shares;  // the ids of the homes whose shared topics it has named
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
