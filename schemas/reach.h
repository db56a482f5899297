// Which ids and versions a reader can reach: those that a subject of its own holds, or refers to at any
// depth.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "schemas/registry.h"

namespace tenantry::schemas {

class Reach {
 public:
  using MayRead = std::function<bool(ClusterNameView subject)>;

  /// `home_prefix` only orders the search.
  Reach(RegistryCalls& calls, MayRead may_read, std::string home_prefix)
      : calls_(&calls), may_read_(std::move(may_read)), home_prefix_(std::move(home_prefix)) {}

  static Path path_to_holders(int64_t id) { return {"schemas", "ids", std::to_string(id), "versions"}; }
  /// Every tenant's versions that have this id.
  std::vector<SubjectVersion> holders_of(int64_t id, const Parameters& query = with_deleted());
  /// A subject that the reader may read, and that holds the id or leads to it.
  std::optional<ClusterName> find_source(int64_t id) { return find_source(holders_of(id)); }
  /// The same for any of these versions.
  std::optional<ClusterName> find_source(const std::vector<SubjectVersion>& targets);
  /// The same, less the search among referrers.
  std::optional<ClusterName> find_readable(const std::vector<SubjectVersion>& versions) const;

 private:
  std::optional<ClusterName> search_from_readable(const std::set<SubjectVersion>& targets);

  RegistryCalls* calls_;
  MayRead may_read_;
  std::string home_prefix_;
};

/// Remembers for a minute which subject let a home read an id, so that a look-up takes one call. It keeps no
/// schema, and no verdict: the reader's right on that subject is checked each time. Thread-safe.
class SourceCache {
 public:
  using Key = std::pair<std::string, int64_t>;  // home, id
  struct Source {
    ClusterName subject;
    std::string digest;  // of the registry's reply, in case a restored registry has given the id to another
    bool is_plain = false;  // that reply has no name, and no field that the table drops
  };

  std::optional<Source> find(const Key& key);
  void add(Key key, Source source);
  void forget(ClusterNameView source);

 private:
  struct Entry {
    Source source;
    Clock::time_point until;
  };

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace tenantry::schemas
