#include "cluster/admin/admin_pool.h"

#include <fmt/core.h>

#include <future>

#include "base/thread.h"

namespace tenantry {

AdminPool::Loan AdminPool::borrow(const std::string& cluster) {
  std::shared_ptr<const Upstream> upstream = upstream_of(cluster);
  const std::lock_guard lock(mutex_);
  constexpr size_t most_idle = 2;
  auto& idle = idle_[cluster];
  idle.reserve(most_idle);  // so that giving one back cannot fail
  std::erase_if(idle, [&](const auto& admin) { return admin->upstream() != upstream; });
  if (idle.empty()) idle.push_back(std::make_unique<ClusterAdmin>(std::move(upstream), abandonment()));
  ClusterAdmin* lent = idle.back().release();
  idle.pop_back();
  return {lent, [this, &idle](ClusterAdmin* returned) {
            std::unique_ptr<ClusterAdmin> admin(returned);
            const std::lock_guard relock(mutex_);
            if (idle.size() < most_idle) idle.push_back(std::move(admin));
          }};
}

Unreachable AdminPool::visit(const std::vector<std::string>& clusters,
                             const std::function<void(const std::string&, ClusterAdmin&)>& call) {
  const std::launch how = clusters.size() > 1 ? std::launch::async : std::launch::deferred;
  std::map<std::string, std::future<void>> visits;
  for (const std::string& cluster : clusters) {
    visits.emplace(cluster, std::async(how, [&] {
                     if (how == std::launch::async) name_this_thread("cluster-admin");
                     call(cluster, *borrow(cluster));
                   }));
  }
  Unreachable unreachable;
  for (auto& [cluster, done] : visits) {
    try {
      done.get();
    } catch (const std::runtime_error& error) {
      unreachable.emplace(cluster, error.what());
    }
  }
  return unreachable;
}

std::string describe(const Unreachable& unreachable) {
  std::string text;
  for (const auto& [cluster, reason] : unreachable) {
    text += fmt::format("{}cluster {} cannot be reached: {}", text.empty() ? "" : "; ", cluster, reason);
  }
  return text;
}

}  // namespace tenantry
