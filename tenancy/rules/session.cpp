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

  if (const auto known = by_cluster_name_.find(topic.cluster_name); known != by_cluster_name_.end()) {
    Entry& entry = known->second;
    if (entry.written != written) {
      entry.ambiguous = true;
      if (to_read || !entry.to_read) entry.written = written;
    }
    entry.to_read |= to_read;
    return;
  }

  // A client can name any number of topics that do not exist.
  constexpr size_t cap = 50'000;
  if (by_cluster_name_.size() >= cap) {
    std::erase_if(by_cluster_name_,
                  [](const auto& known) { return known.second.as_listed && !known.second.ambiguous; });
    if (by_cluster_name_.size() >= cap / 2) {
      throw std::length_error("it has named 25000 topics otherwise than they are listed");
    }
  }
  by_cluster_name_.emplace(topic.cluster_name,
                           Entry{std::string(written), written == caller.spelling_of(topic), to_read});
}

std::string Spellings::of(const Caller& caller, const Topic& topic) const {
  const auto known = by_cluster_name_.find(topic.cluster_name);
  return known == by_cluster_name_.end() ? caller.spelling_of(topic) : known->second.written;
}

bool Spellings::is_ambiguous(std::string_view cluster_name) const {
  const auto known = by_cluster_name_.find(cluster_name);
  return known != by_cluster_name_.end() && known->second.ambiguous;
}

void Spellings::mark_ambiguous(const Caller& caller, const Topic& topic) {
  note(caller, topic, of(caller, topic), false);
  by_cluster_name_[topic.cluster_name].ambiguous = true;
}

}  // namespace tenantry
