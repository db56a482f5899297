// Which topics of a cluster have come or gone, so that a change costs its subscribers no more than its size.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/topics/topic_list.h"

namespace tenantry {

/// Thread-safe.
class TopicHistory {
 public:
  /// Zero is before any list.
  using Version = uint64_t;
  struct Changes {
    Version version;  // that of the list
    bool matter;
  };

  /// Whether any name that has come or gone between `since` and `list` matters. What is too old to tell does.
  Changes changes(Version since, const std::shared_ptr<const TopicList>& list,
                  const std::function<bool(ClusterNameView)>& matters);

 private:
  using Names = std::shared_ptr<const std::vector<ClusterName>>;

  void record(const std::shared_ptr<const TopicList>& list);

  std::mutex mutex_;
  std::shared_ptr<const TopicList> latest_;
  Version version_ = 0;
  std::deque<Names> steps_;  // the last leads to `version_`
  size_t names_kept_ = 0;
};

}  // namespace tenantry
