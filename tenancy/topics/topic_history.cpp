#include "tenancy/topics/topic_history.h"

#include <algorithm>
#include <vector>

namespace tenantry {
namespace {

constexpr size_t most_steps = 1000;
constexpr size_t most_names = 100'000;

std::vector<ClusterName> names_in_only_one(const TopicList& one, const TopicList& other) {
  std::vector<std::pair<std::string, int32_t>> differing;
  std::set_symmetric_difference(one.partitions.begin(), one.partitions.end(), other.partitions.begin(),
                                other.partitions.end(), std::back_inserter(differing),
                                [](const auto& left, const auto& right) { return left.first < right.first; });
  std::vector<ClusterName> names;
  names.reserve(differing.size());
  for (auto& topic : differing) names.emplace_back(std::move(topic.first));
  return names;
}

}  // namespace

void TopicHistory::record(const std::shared_ptr<const TopicList>& list) {
  if (latest_) {
    steps_.push_back(std::make_shared<const std::vector<ClusterName>>(names_in_only_one(*latest_, *list)));
    names_kept_ += steps_.back()->size();
  }
  latest_ = list;
  ++version_;
  while (steps_.size() > most_steps || names_kept_ > most_names) {
    names_kept_ -= steps_.front()->size();
    steps_.pop_front();
  }
}

TopicHistory::Changes TopicHistory::changes(Version since, const std::shared_ptr<const TopicList>& list,
                                            const std::function<bool(ClusterNameView)>& matters) {
  std::unique_lock lock(mutex_);
  if (list != latest_) record(list);
  const Version version = version_;
  if (version - since > steps_.size()) return {version, true};
  const std::vector<Names> steps(steps_.end() - static_cast<ptrdiff_t>(version - since), steps_.end());
  lock.unlock();
  return {version, std::ranges::any_of(
                       steps, [&](const Names& names) { return std::ranges::any_of(*names, matters); })};
}

}  // namespace tenantry
