#include "control/usage/fleet.h"

#include <algorithm>
#include <stdexcept>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration cut_off_after = 5s;
/// Later than that, so that a replica that is cut off has stopped borrowing when its share is given out.
constexpr Clock::duration dead_after = 7s;
/// The first echo after an outage says nothing of the time before it.
constexpr Clock::duration most_per_echo = 1500ms;

}  // namespace

void Fleet::add(const std::string& replica, DemandReport report, Clock::time_point now) {
  if (others_.size() + 1 >= most_replicas && !others_.contains(replica))
    throw std::runtime_error("it is from one replica too many");
  if (!heard_at_) heard_at_ = now;
  Other& other = others_[replica];
  other.silent_for = {};
  other.demand.add(std::move(report));
}

void Fleet::note_echo(Clock::time_point now) {
  const Clock::duration passed = std::min(now - heard_at_.value_or(now), most_per_echo);
  heard_at_ = now;
  has_echo_ = true;
  for (auto& [replica, other] : others_) other.silent_for += passed;
  std::erase_if(others_, [](const auto& entry) { return entry.second.silent_for > dead_after; });
}

void Fleet::forget_others() {
  others_.clear();
  heard_at_.reset();
  has_echo_ = false;
}

bool Fleet::is_cut_off(Clock::time_point now) const {
  return heard_at_ && now - *heard_at_ > cut_off_after;
}

std::vector<const ReplicaDemand*> Fleet::replicas() const {
  std::vector<const ReplicaDemand*> all{&own_};
  all.reserve(1 + others_.size());
  for (const auto& [replica, other] : others_) all.push_back(&other.demand);
  return all;
}

}  // namespace tenantry
