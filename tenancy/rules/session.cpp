#include "tenancy/rules/session.h"

#include <algorithm>
#include <stdexcept>

namespace tenantry {

void Spellings::note(const Caller& caller, const Topic& topic, std::string_view written, bool to_read) {
  if (to_read) {
    const auto growth = static_cast<int>(std::ssize(written) - std::ssize(topic.cluster_name));
    growth_ = growth_ ? Growth{std::min(growth_->min, growth), std::max(growth_->max, growth)}
                      : Growth{growth, growth};
  }

  const size_t hash = TextHash{}(topic.cluster_name);
  if (const auto known = by_hash_.find(hash); known != by_hash_.end()) {
    Entry& entry = known->second;
    const auto [qualifier, end] = parts_of(entry, topic.cluster_name);
    if (written.size() != qualifier.size() + end.size() || !written.starts_with(qualifier) ||
        !written.ends_with(end)) {
      entry.ambiguous = true;
      if (to_read || !entry.to_read) assign(entry, topic.cluster_name, written);
    }
    entry.to_read |= to_read;
    return;
  }

  constexpr size_t cap = 50'000;
  if (by_hash_.size() >= cap) {
    std::erase_if(by_hash_,
                  [](const auto& known) { return known.second.as_listed && !known.second.ambiguous; });
    if (by_hash_.size() >= cap / 2)
      throw std::length_error("it has named 25000 topics otherwise than they are listed");
  }
  Entry& entry = by_hash_[hash] = {.as_listed = written == caller.spelling_of(topic), .to_read = to_read};
  assign(entry, topic.cluster_name, written);
}

void Spellings::assign(Entry& entry, std::string_view cluster_name, std::string_view written) {
  const auto shared = static_cast<size_t>(
      std::mismatch(written.rbegin(), written.rend(), cluster_name.rbegin(), cluster_name.rend()).first -
      written.rbegin());
  const std::string_view qualifier = written.substr(0, written.size() - shared);
  entry.shared_end = static_cast<uint8_t>(shared);
  entry.qualifier = static_cast<uint32_t>(std::ranges::find(qualifiers_, qualifier) - qualifiers_.begin());
  if (entry.qualifier == qualifiers_.size()) qualifiers_.emplace_back(qualifier);
}

std::pair<std::string_view, std::string_view> Spellings::parts_of(const Entry& entry,
                                                                  std::string_view cluster_name) const {
  return {qualifiers_[entry.qualifier],
          cluster_name.substr(cluster_name.size() - std::min<size_t>(entry.shared_end, cluster_name.size()))};
}

std::string Spellings::of(const Caller& caller, const Topic& topic) const {
  const auto known = by_hash_.find(TextHash{}(topic.cluster_name));
  if (known == by_hash_.end()) return caller.spelling_of(topic);
  const auto [qualifier, end] = parts_of(known->second, topic.cluster_name);
  return std::string(qualifier).append(end);
}

bool Spellings::is_ambiguous(std::string_view cluster_name) const {
  const auto known = by_hash_.find(TextHash{}(cluster_name));
  return known != by_hash_.end() && known->second.ambiguous;
}

void Spellings::mark_ambiguous(const Caller& caller, const Topic& topic) {
  note(caller, topic, of(caller, topic), false);
  by_hash_.at(TextHash{}(topic.cluster_name)).ambiguous = true;
}

}  // namespace tenantry
