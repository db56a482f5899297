#include "cluster/group_lister.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "cluster/admin/groups.h"

namespace tenantry {

void GroupLister::refresh(Clock::time_point since, std::weak_ptr<const void> asker) {
  // Or a client that keeps asking for a group that is refused would keep every broker listing.
  constexpr std::chrono::milliseconds rest{200};
  const std::lock_guard lock(mutex_);
  if (asked_at_ >= since || asker.expired()) return;
  std::this_thread::sleep_until(ended_at_ + rest);
  asker_ = std::move(asker);
  if (const std::shared_ptr<const Upstream> upstream = brokers_.upstream();
      !admin_ || admin_->upstream() != upstream)
    admin_.emplace(upstream, [this] { return asker_.expired(); });
  const Clock::time_point began = Clock::now();
  std::optional<GroupQuota::Ids> ids;
  try {
    std::vector<GroupSummary> groups = list_groups(*admin_);
    ids.emplace();
    for (GroupSummary& group : groups) ids->insert(std::move(group.id));
  } catch (const std::runtime_error& error) {
    spdlog::debug("cannot list the groups for their quota: {}", error.what());
  }
  ended_at_ = Clock::now();
  if (!ids && asker_.expired()) return;
  quota_.take_list(std::move(ids), began);
  asked_at_ = began;
}

}  // namespace tenantry
