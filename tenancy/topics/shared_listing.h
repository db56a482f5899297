// On a large cluster, a client's request for all topics goes to the broker as the names that the client
// lists, taken from one list that the replica's clients share. This says when, and which names that list may
// lack.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

/// One for each cluster. Thread-safe.
class SharedListing {
 public:
  /// Below this, a full listing costs little, and is never out of date.
  static constexpr size_t many_topics = 2000;
  /// With the time that the next list takes, a topic that was made elsewhere shows within 2 s.
  static constexpr std::chrono::milliseconds max_age{1500};

  /// Call for each listing. One that comes alone costs less than a list that nobody else would use.
  bool is_wanted(Clock::time_point now);
  void note_size(size_t topics);
  /// A full listing has ended. It was a small one, unless `note_size` has said otherwise.
  void note_full_listing();

  /// This replica has asked for the topic to be made, which the brokers hear of a little later.
  void note_new_topic(ClusterNameView topic, Clock::time_point now);
  TopicList new_topics(Clock::time_point now);

 private:
  void forget_old_topics(Clock::time_point now);

  std::mutex mutex_;
  std::optional<bool> is_large_;
  int early_listings_ = 0;
  Clock::time_point frequent_until_;
  std::map<std::string, Clock::time_point, std::less<>> new_topics_;  // and until when
  Clock::time_point incomplete_until_;                                // there were too many to keep
};

}  // namespace tenantry
