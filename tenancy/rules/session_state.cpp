#include "tenancy/rules/session_state.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tenantry {

void ClientNameCache::note(const Principal& principal, const Topic& topic, ClientNameView written,
                           bool to_read) {
  if (to_read) {
    const auto growth = static_cast<int>(std::ssize(written) - std::ssize(topic.cluster_name));
    growth_ = growth_ ? Growth{std::min(growth_->min, growth), std::max(growth_->max, growth)}
                      : Growth{growth, growth};
  }

  const size_t hash = TextHash{}(topic.cluster_name.text());
  const auto known = by_hash_.find(hash);
  if (known != by_hash_.end() && known->second.to_read && !to_read) return;
  const bool as_listed = written == principal.listed_name_of(topic);
  if (as_listed && !to_read) {
    if (known != by_hash_.end()) by_hash_.erase(known);
    return;
  }
  if (known == by_hash_.end() && by_hash_.size() >= capacity) forget_least_needed();
  Entry entry{.noted_at = ++notes_, .as_listed = as_listed, .to_read = to_read};
  assign(entry, topic.cluster_name, written);
  by_hash_.insert_or_assign(hash, entry);
}

/// Keeps half: spellings that differ from the listed one before the others, then those that are read, then
/// the latest.
void ClientNameCache::forget_least_needed() {
  const auto need = [&](const Entry& entry) {
    return std::tuple(!entry.as_listed, entry.to_read, entry.noted_at - notes_ - 1);
  };
  std::vector<std::tuple<bool, bool, uint32_t>> needs;
  needs.reserve(by_hash_.size());
  for (const auto& [hash, entry] : by_hash_) needs.push_back(need(entry));
  const auto middle = needs.begin() + std::ssize(needs) / 2;
  std::ranges::nth_element(needs, middle);
  std::erase_if(by_hash_, [&](const auto& known) { return need(known.second) < *middle; });
}

void ClientNameCache::assign(Entry& entry, ClusterNameView cluster_name, ClientNameView client_name) {
  const std::string_view written = client_name.text();
  const std::string_view stored = cluster_name.text();
  const auto shared = static_cast<size_t>(
      std::mismatch(written.rbegin(), written.rend(), stored.rbegin(), stored.rend()).first -
      written.rbegin());
  const std::string_view qualifier = written.substr(0, written.size() - shared);
  entry.shared_end = static_cast<uint8_t>(shared);
  const auto known = qualifiers_.find(qualifier);
  entry.qualifier = &*(known != qualifiers_.end() ? known : qualifiers_.emplace(qualifier).first);
}

ClientName ClientNameCache::of(const Principal& principal, const Topic& topic) const {
  const auto known = by_hash_.find(TextHash{}(topic.cluster_name.text()));
  if (known == by_hash_.end()) return principal.listed_name_of(topic);
  const std::string& name = topic.cluster_name.text();
  return ClientName(*known->second.qualifier +
                    name.substr(name.size() - std::min<size_t>(known->second.shared_end, name.size())));
}

size_t ClientNameCache::footprint() const {
  return by_hash_.size() * 56 + qualifiers_.size() * 128;
}

void TopicIdCache::add(std::string_view id, const ClusterName& cluster_name, RuleEnvironment& environment) {
  if (by_id_.contains(id)) return;
  if (by_id_.size() >= sweep_at_) {
    size_t living = 0;
    for (auto entry = by_id_.begin(); entry != by_id_.end();) {
      const bool deleted = !environment.topic_name(entry->first);
      living += deleted ? 0 : 1;
      entry =
          std::exchange(entry->second.deleted, deleted) && deleted ? by_id_.erase(entry) : std::next(entry);
    }
    sweep_at_ = by_id_.size() + living / 2 + least_sweep;
  }
  by_id_.emplace(id, Entry{cluster_name});
}

size_t SessionState::footprint() const {
  constexpr size_t per_name = 160;
  size_t bytes = client_names.footprint() + topic_ids.size() * per_name + last_appends.size() * per_name / 2;
  if (sequences) bytes += sequences->size() * per_name / 2;
  for (const auto& [key, opaque] : opaque_members) bytes += key.size();
  for (const auto& [key, member] : pattern_members)
    bytes += key.size() + member.pattern.size() + (member.named ? member.named->size() * per_name / 2 : 0);
  return bytes;
}

}  // namespace tenantry
