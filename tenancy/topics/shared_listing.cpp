#include "tenancy/topics/shared_listing.h"

#include <utility>

namespace tenantry {
namespace {

/// By then any list that is young enough has the topic.
constexpr std::chrono::seconds stays_new{5};
constexpr size_t most_new_topics = 500;
/// More than these before the first has ended are clients that reconnect to a new replica together.
constexpr int most_early_listings = 8;

}  // namespace

bool SharedListing::is_wanted(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(frequent_until_, now + max_age) <= now) return false;
  if (!is_large_) return ++early_listings_ > most_early_listings;
  return *is_large_ && now >= incomplete_until_;
}

void SharedListing::note_size(size_t topics) {
  const std::lock_guard lock(mutex_);
  is_large_ = topics >= many_topics;
}

void SharedListing::note_full_listing() {
  const std::lock_guard lock(mutex_);
  is_large_ = is_large_.value_or(false);
}

void SharedListing::note_new_topic(ClusterNameView topic, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (now >= incomplete_until_) forget_old_topics(now);
  if (new_topics_.size() < most_new_topics) {
    new_topics_[std::string(topic.text())] = now + stays_new;
  } else {
    incomplete_until_ = now + stays_new;
  }
}

TopicList SharedListing::new_topics(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  forget_old_topics(now);
  TopicList list;
  for (const auto& [name, until] : new_topics_) list.partitions.emplace(name, 1);
  return list;
}

void SharedListing::forget_old_topics(Clock::time_point now) {
  std::erase_if(new_topics_, [&](const auto& topic) { return topic.second <= now; });
}

}  // namespace tenantry
