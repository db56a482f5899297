#include "cluster/admin/groups.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>
#include <thread>

#include "cluster/admin/group_members.h"
#include "cluster/admin/offsets.h"
#include "cluster/connection/batches.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// The last that names topics.
constexpr int16_t offset_fetch_version = 9;

/// A group's entry can name thousands of partitions.
constexpr size_t groups_per_request = 100;

struct Commit {
  int64_t offset = 0;
  std::optional<int64_t> lag;  // only a share group's coordinator knows which records are done
};

struct Group {
  GroupSummary summary;
  std::vector<Membership> members;
  std::map<TopicPartition, Commit> commits;
};
using Groups = std::map<std::string, Group, std::less<>>;

/// A coordinator is loading or has moved, or a group has changed its type or gone since it was listed.
struct Unsettled : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(const Value& entry, const std::string& subject) {
  const ErrorCode error = entry["ErrorCode"].error();
  if (error == ErrorCode::coordinator_load_in_progress || error == ErrorCode::coordinator_not_available ||
      error == ErrorCode::not_coordinator)
    throw Unsettled("the coordinator is not ready for " + subject);
  if (error == ErrorCode::group_id_not_found) throw Unsettled(subject + " keeps changing");
  require_no_error(error, subject);
}

void check_group(const Value& entry) {
  check(entry, "group " + printable(entry["GroupId"].text()));
}

template <typename Question>
Groups once_settled(Question ask) {
  for (const Clock::time_point deadline = Clock::now() + 3s;; std::this_thread::sleep_for(100ms)) {
    try {
      return ask();
    } catch (const Unsettled&) {
      if (Clock::now() >= deadline) throw;
    }
  }
}

/// With `only`, the other groups are left out, and a broker that lacks that one need not answer.
Groups list(ClusterAdmin& cluster, const std::string* only = nullptr) {
  std::map<int32_t, Value> requests;
  for (const int32_t broker : cluster.broker_ids()) requests.emplace(broker, new_request(Api::list_groups));
  Groups groups;
  const auto faults = cluster.call_each(Api::list_groups, requests, [&](int32_t broker, const Value& reply) {
    check(reply, fmt::format("the groups of broker {}", broker));
    for (const Value& entry : reply["Groups"].items()) {
      const std::string id(entry["GroupId"].text());
      if (only != nullptr && id != *only) continue;
      std::string type(entry["GroupType"].text());
      std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::tolower(c); });
      groups[id] = {{id, type.empty() ? "classic" : type, std::string(entry["GroupState"].text()), broker}};
    }
    return only == nullptr || groups.empty();
  });
  if (!faults.empty() && (only == nullptr || groups.empty()))
    throw std::runtime_error(faults.begin()->second);
  return groups;
}

/// Sends each coordinator few requests for all of its groups. `api_for` may leave a group out.
void ask_about(ClusterAdmin& cluster, Groups& groups,
               const std::function<std::optional<Api>(const Group&)>& api_for,
               const std::function<void(Api, Value& request, const std::string& id)>& add,
               const std::function<void(Api, const Value& entry, Group&)>& read) {
  std::map<std::pair<int32_t, Api>, std::vector<std::string>> ids;
  for (const auto& [id, group] : groups) {
    if (const std::optional<Api> api = api_for(group)) ids[{group.summary.coordinator, *api}].push_back(id);
  }
  for (const auto& [route, all] : ids) {
    const auto [broker, api] = route;
    for (const std::span<const std::string> batch : batches_of(all, groups_per_request)) {
      Value request = new_request(api);
      for (const std::string& id : batch) add(api, request, id);
      const Value reply = cluster.call(broker, api, request,
                                       api == Api::offset_fetch ? offset_fetch_version : Versions{}.max);
      for (const Value& entry : reply["Groups"].items()) {
        check_group(entry);
        if (const auto group = groups.find(entry["GroupId"].text()); group != groups.end())
          read(api, entry, group->second);
      }
    }
  }
}

void learn_members(ClusterAdmin& cluster, Groups& groups) {
  ask_about(
      cluster, groups,
      [](const Group& group) {
        return group.summary.state == "Empty" ? std::nullopt
                                              : std::optional(describing_api(group.summary.type));
      },
      [](Api api, Value& request, const std::string& id) {
        request[api == Api::describe_groups ? "Groups" : "GroupIds"].append().set(id);
      },
      [](Api api, const Value& entry, Group& group) {
        group.summary.state = entry["GroupState"].text();
        group.members = members_in(api, entry);
      });
}

void read_commits(Api api, const Value& entry, Group& group) {
  const bool is_share = api == Api::describe_share_group_offsets;
  for (const Value& topic : entry["Topics"].items()) {
    for (const Value& partition : topic["Partitions"].items()) {
      Commit commit{partition[is_share ? "StartOffset" : "CommittedOffset"].number()};
      if (partition["ErrorCode"].error() != ErrorCode::none || commit.offset < 0) continue;
      if (is_share && partition["Lag"].number() >= 0) commit.lag = partition["Lag"].number();
      group.commits[{std::string(topic[is_share ? "TopicName" : "Name"].text()),
                     partition["PartitionIndex"].number()}] = commit;
    }
  }
}

bool has_hidden_member(const Group& group) {
  return std::ranges::any_of(group.members, &Membership::is_hidden);
}

void learn_commits(ClusterAdmin& cluster, Groups& groups, bool only_where_hidden = false) {
  ask_about(
      cluster, groups,
      [&](const Group& group) -> std::optional<Api> {
        if (only_where_hidden && !has_hidden_member(group)) return std::nullopt;
        return group.summary.type == "share" ? Api::describe_share_group_offsets : Api::offset_fetch;
      },
      [](Api, Value& request, const std::string& id) {
        Value& entry = request["Groups"].append();
        entry["GroupId"].set(id);
        entry["Topics"].set_null();
      },
      read_commits);
}

/// Which of some topics a subscription's pattern matches. Many members share a pattern, so each is run once.
class PatternMatches {
 public:
  explicit PatternMatches(std::set<std::string> topics) : topics_(std::move(topics)) {}

  const std::vector<std::string_view>& of(const std::string& pattern) {
    const auto [entry, is_new] = matches_.try_emplace(pattern);
    if (!is_new) return entry->second;
    const RE2 compiled(pattern, RE2::Quiet);
    for (const std::string& topic : topics_) {
      if (RE2::FullMatch(topic, compiled)) entry->second.emplace_back(topic);
    }
    return entry->second;
  }

 private:
  std::set<std::string> topics_;
  std::map<std::string, std::vector<std::string_view>> matches_;
};

/// Spells out that a member reads the topic without naming it. For a hidden member, the group's commits
/// stand in.
void resolve_subscriptions(Group& group, const std::string& topic, PatternMatches& matches) {
  const auto commit = group.commits.lower_bound({topic, 0});
  const bool has_commit = commit != group.commits.end() && commit->first.first == topic;
  for (Membership& membership : group.members) {
    if ((membership.is_hidden && has_commit) ||
        (!membership.pattern.empty() && !matches.of(membership.pattern).empty()))
      membership.member.topics.try_emplace(topic);
  }
}

/// The same for many topics, with no regard to which member it is.
std::set<std::string_view> topics_read_by(const Group& group, PatternMatches& matches) {
  std::set<std::string_view> read;
  std::set<std::string_view> patterns;
  for (const Membership& membership : group.members) {
    for (const auto& [topic, partitions] : membership.member.topics) read.insert(topic);
    if (membership.pattern.empty() || !patterns.insert(membership.pattern).second) continue;
    const std::vector<std::string_view>& matched = matches.of(membership.pattern);
    read.insert(matched.begin(), matched.end());
  }
  if (has_hidden_member(group)) {
    for (const auto& [place, commit] : group.commits) read.insert(place.first);
  }
  return read;
}

void keep_only(Group& group, const std::string& topic) {
  std::erase_if(group.commits, [&](const auto& commit) { return commit.first.first != topic; });
  for (Membership& membership : group.members)
    std::erase_if(membership.member.topics, [&](const auto& entry) { return entry.first != topic; });
  std::erase_if(group.members, [](const Membership& membership) { return membership.member.topics.empty(); });
}

std::optional<int64_t> find(const Offsets& offsets, const TopicPartition& place) {
  const auto found = offsets.find(place);
  return found == offsets.end() ? std::nullopt : std::optional(found->second);
}

std::set<TopicPartition> partitions_used_by(const Group& group) {
  std::set<TopicPartition> places;
  for (const auto& [place, commit] : group.commits) places.insert(place);
  for (const Membership& membership : group.members) {
    for (const auto& [topic, partitions] : membership.member.topics) {
      for (const int32_t partition : partitions) places.emplace(topic, partition);
    }
  }
  return places;
}

struct Extents {
  Offsets ends;
  Offsets starts{};
  Offsets stable{};
  std::vector<Value> topics{};
};

Extents measure(ClusterAdmin& cluster, const std::vector<std::string>& topics) {
  Extents extents{.topics = cluster.describe_topics(topics)};
  // The end comes first, so that records which arrive meanwhile do not look like an open transaction's.
  extents.ends = list_offsets(cluster, extents.topics, at_end);
  extents.stable = list_offsets(cluster, extents.topics, at_end, Isolation::committed);
  extents.starts = list_offsets(cluster, extents.topics, at_start);
  return extents;
}

GroupFacts facts_of(const Group& group, const Extents& extents) {
  GroupFacts facts{group.summary};
  for (const Membership& membership : group.members) facts.members.push_back(membership.member);
  std::set<TopicPartition> places = partitions_used_by(group);
  for (const Value& topic : extents.topics) {
    for (const Value& partition : topic["Partitions"].items()) {
      const TopicPartition place{topic["Name"].text(), partition["PartitionIndex"].number()};
      const std::optional<int64_t> end = find(extents.ends, place);
      if (!end || end != find(extents.starts, place)) places.insert(place);
    }
  }
  for (const TopicPartition& place : places) {
    GroupOffset& offset =
        facts.offsets.emplace_back(GroupOffset{.topic = place.first,
                                               .partition = place.second,
                                               .first_offset = find(extents.starts, place),
                                               .end_offset = find(extents.ends, place),
                                               .stable_offset = find(extents.stable, place)});
    const auto commit = group.commits.find(place);
    if (commit == group.commits.end()) continue;
    offset.committed = commit->second.offset;
    offset.lag = commit->second.lag;
    if (!offset.lag && offset.end_offset >= offset.committed)
      offset.lag = *offset.end_offset - *offset.committed;
  }
  return facts;
}

}  // namespace

std::vector<PartitionFacts> partitions_of(ClusterAdmin& cluster, const std::string& topic) {
  const Extents extents = measure(cluster, {topic});
  if (extents.topics.empty()) return {};
  std::vector<PartitionFacts> partitions;
  for (const Value& entry : extents.topics.front()["Partitions"].items()) {
    const TopicPartition place{topic, entry["PartitionIndex"].number()};
    partitions.push_back({place.second, static_cast<int32_t>(entry["LeaderId"].number()),
                          find(extents.starts, place), find(extents.ends, place),
                          find(extents.stable, place)});
  }
  std::ranges::sort(partitions, {}, &PartitionFacts::partition);
  return partitions;
}

std::vector<GroupSummary> list_groups(ClusterAdmin& cluster) {
  std::vector<GroupSummary> summaries;
  for (const auto& [id, group] : once_settled([&] { return list(cluster); }))
    summaries.push_back(group.summary);
  return summaries;
}

std::map<std::string, std::optional<int64_t>> list_group_lags(ClusterAdmin& cluster) {
  const Groups found = once_settled([&] {
    Groups groups = list(cluster);
    learn_commits(cluster, groups);
    return groups;
  });
  std::set<std::string> topics;
  for (const auto& [id, group] : found) {
    for (const auto& [place, commit] : group.commits) topics.insert(place.first);
  }
  const std::vector<Value> described = cluster.describe_topics({topics.begin(), topics.end()});
  const Extents extents{list_offsets(cluster, described, at_end)};
  std::set<std::string_view> existing;
  for (const Value& topic : described) existing.insert(topic["Name"].text());
  std::map<std::string, std::optional<int64_t>> lags;
  for (const auto& [id, group] : found) {
    std::optional<int64_t>& sum = lags[id];
    for (const GroupOffset& offset : facts_of(group, extents).offsets) {
      if (!existing.contains(offset.topic)) continue;
      sum = offset.lag ? std::optional(sum.value_or(0) + *offset.lag) : std::nullopt;
      if (!sum) break;
    }
  }
  return lags;
}

std::optional<GroupFacts> describe_group(ClusterAdmin& cluster, const std::string& id) {
  const Groups found = once_settled([&] {
    Groups groups = list(cluster, &id);
    learn_members(cluster, groups);
    learn_commits(cluster, groups);
    return groups;
  });
  if (found.empty()) return std::nullopt;
  const Group& group = found.begin()->second;
  std::set<std::string> topics;
  for (const TopicPartition& place : partitions_used_by(group)) topics.insert(place.first);
  return facts_of(group, measure(cluster, {topics.begin(), topics.end()}));
}

std::vector<GroupFacts> groups_on(ClusterAdmin& cluster, const std::string& topic) {
  Groups found = once_settled([&] {
    Groups groups = list(cluster);
    learn_members(cluster, groups);
    learn_commits(cluster, groups);
    return groups;
  });
  const Extents extents = measure(cluster, {topic});
  std::vector<GroupFacts> facts;
  PatternMatches matches({topic});
  for (auto& [id, group] : found) {
    resolve_subscriptions(group, topic, matches);
    keep_only(group, topic);
    if (!group.members.empty() || !group.commits.empty()) facts.push_back(facts_of(group, extents));
  }
  return facts;
}

std::map<std::string, std::vector<std::string>> live_groups_on(ClusterAdmin& cluster,
                                                               const std::vector<std::string>& topics) {
  const Groups found = once_settled([&] {
    Groups groups = list(cluster);
    learn_members(cluster, groups);
    learn_commits(cluster, groups, true);
    return groups;
  });
  const std::set<std::string_view> wanted(topics.begin(), topics.end());
  PatternMatches matches(std::set<std::string>(topics.begin(), topics.end()));
  std::map<std::string, std::vector<std::string>> live;
  for (const auto& [id, group] : found) {
    for (const std::string_view topic : topics_read_by(group, matches)) {
      if (wanted.contains(topic)) live[std::string(topic)].push_back(id);
    }
  }
  return live;
}

}  // namespace tenantry
