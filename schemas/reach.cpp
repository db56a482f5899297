#include "schemas/reach.h"

#include <algorithm>
#include <deque>

namespace tenantry::schemas {
namespace {

constexpr size_t most_calls_upward = 200;
constexpr size_t most_calls_downward = 2'000;

}  // namespace

std::vector<SubjectVersion> Reach::holders_of(int64_t id, const Parameters& query) {
  const std::optional<Json> listed = calls_->try_call("GET", path_to_holders(id), query);
  std::vector<SubjectVersion> holders;
  for (const Json& holder : listed.value_or(Json::array())) holders.push_back(subject_version_in(holder));
  return holders;
}

std::optional<ClusterName> Reach::find_readable(const std::vector<SubjectVersion>& versions) const {
  for (const SubjectVersion& version : versions) {
    if (may_read_(version.subject)) return version.subject;
  }
  return std::nullopt;
}

std::optional<ClusterName> Reach::find_source(const std::vector<SubjectVersion>& targets) {
  if (std::optional<ClusterName> source = find_readable(targets)) return source;
  const size_t last_call = calls_->count() + most_calls_upward;
  std::set<int64_t> seen;
  for (std::deque<SubjectVersion> next(targets.begin(), targets.end()); !next.empty(); next.pop_front()) {
    Path path = next.front().path();
    path.emplace_back("referencedby");
    const Json referrers = calls_->try_call("GET", path, with_deleted()).value_or(Json::array());
    for (const int64_t id : referrers.get<std::vector<int64_t>>()) {
      if (calls_->count() >= last_call) break;
      if (!seen.insert(id).second) continue;
      const std::vector<SubjectVersion> holders = holders_of(id);
      if (std::optional<ClusterName> source = find_readable(holders)) return source;
      next.insert(next.end(), holders.begin(), holders.end());
    }
    // Others decide how many hold a schema or refer to it, and must not hide it that way.
    if (calls_->count() >= last_call) return search_from_readable({targets.begin(), targets.end()});
  }
  return std::nullopt;
}

std::optional<ClusterName> Reach::search_from_readable(const std::set<SubjectVersion>& targets) {
  std::vector<ClusterName> sources = calls_->subjects(with_deleted());
  std::erase_if(sources, [&](const ClusterName& subject) { return !may_read_(subject); });
  // The few that it has as a guest are the likely ones.
  std::ranges::stable_partition(
      sources, [&](const ClusterName& subject) { return !subject.text().starts_with(home_prefix_); });
  const size_t last_call = calls_->count() + most_calls_downward;
  std::set<SubjectVersion> seen;
  for (const ClusterName& source : sources) {
    if (calls_->count() >= last_call) break;
    std::vector<SubjectVersion> next;
    for (const int64_t version : calls_->versions_of(source, with_deleted()))
      next.push_back({source, version});
    while (!next.empty() && calls_->count() < last_call) {
      const Json schema =
          calls_->try_call("GET", next.back().path(), with_deleted()).value_or(Json::object());
      next.pop_back();
      for (const Json& reference : schema.value("references", Json())) {
        const SubjectVersion referred = subject_version_in(reference);
        if (targets.contains(referred)) return source;
        if (seen.insert(referred).second) next.push_back(referred);
      }
    }
  }
  return std::nullopt;
}

std::optional<SourceCache::Source> SourceCache::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.until <= Clock::now()) return std::nullopt;
  return found->second.source;
}

void SourceCache::add(Key key, Source source) {
  constexpr size_t most_entries = 20'000;
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= most_entries) entries_.clear();
  entries_.insert_or_assign(std::move(key), Entry{std::move(source), Clock::now() + std::chrono::minutes(1)});
}

void SourceCache::forget(ClusterNameView source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.source.subject == source; });
}

}  // namespace tenantry::schemas
