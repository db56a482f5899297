// Admin connections to each cluster, lent to one thread at a time.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

/// Why each cluster could not answer, by its name.
using Unreachable = std::map<std::string, std::string>;

/// Thread-safe.
class AdminPool {
 public:
  using FindUpstream = std::function<std::shared_ptr<const Upstream>(const std::string& cluster)>;
  /// Goes back to the pool when it is dropped.
  using Loan = std::shared_ptr<ClusterAdmin>;

  AdminPool(std::vector<std::string> clusters, FindUpstream find_upstream)
      : clusters_(std::move(clusters)), find_upstream_(std::move(find_upstream)) {}

  const std::vector<std::string>& clusters() const { return clusters_; }
  std::shared_ptr<const Upstream> upstream_of(const std::string& cluster) const {
    return find_upstream_(cluster);
  }
  Loan borrow(const std::string& cluster);
  /// Makes the calls under way, and all later ones, fail.
  void abandon() { abandoned_ = true; }
  /// For other calls that must end then too.
  std::function<bool()> abandonment() const {
    return [this] { return abandoned_.load(); };
  }

  /// Asks the clusters at the same time, so that one that is down costs its time-out once. What `ask` throws
  /// goes into `unreachable`.
  template <typename Question>
  auto ask_each(const std::vector<std::string>& clusters, Unreachable& unreachable, Question ask) {
    using Answer = std::invoke_result_t<Question, const std::string&, ClusterAdmin&>;
    std::map<std::string, Answer> answers;
    std::mutex answers_mutex;
    unreachable.merge(visit(clusters, [&](const std::string& cluster, ClusterAdmin& admin) {
      Answer answer = ask(cluster, admin);
      const std::lock_guard lock(answers_mutex);
      answers.emplace(cluster, std::move(answer));
    }));
    return answers;
  }

 private:
  Unreachable visit(const std::vector<std::string>& clusters,
                    const std::function<void(const std::string&, ClusterAdmin&)>& call);

  const std::vector<std::string> clusters_;
  const FindUpstream find_upstream_;
  std::atomic<bool> abandoned_ = false;
  std::mutex mutex_;
  std::map<std::string, std::vector<std::unique_ptr<ClusterAdmin>>> idle_;
};

/// One line that names each cluster and its fault.
std::string describe(const Unreachable& unreachable);

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace tenantry
