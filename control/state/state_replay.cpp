#include "control/state/state_replay.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {

void StateReplay::take(const StateRecord& record, int64_t offset) {
  try {
    pass_.state.apply(record);
    pass_.unreadable.erase(record.key);
  } catch (const UnreadableRecord& error) {
    pass_.unreadable[record.key] = fmt::format("cannot use the state record {} at offset {}: {}",
                                               printable(record.key), offset, error.what());
  }
  pass_.changed = true;
  if (pass_.unverified) {
    pass_.unverified->insert_or_assign(record.key, Latest{offset, !record.value});
  } else if (record.value) {
    offsets_[record.key] = last_offset_ = offset;
  } else {
    offsets_.erase(record.key);
    last_offset_ = offset;
  }
}

/// Compaction never moves the log's start, and never drops a key's last record but for a tombstone.
std::string StateReplay::find_loss(int64_t end) const {
  const ByName<Latest>& found = *pass_.unverified;
  const auto is_purged = [&](const auto& held) {
    return held.second < pass_.first_offset && !found.contains(held.first);
  };
  if (has_delivered_ ? std::ranges::any_of(offsets_, is_purged)
                     : pass_.first_offset > 0 && !pass_.state.notes.contains(origin_note))
    return fmt::format("it has been purged up to offset {}", pass_.first_offset);
  const auto is_outdated = [&](const auto& entry) {
    const auto held = offsets_.find(entry.first);
    return !entry.second.is_tombstone && entry.second.offset <= last_offset_ &&
           (held == offsets_.end() || held->second != entry.second.offset);
  };
  if (end <= last_offset_ || std::ranges::any_of(found, is_outdated))
    return "it has lost its latest records, as after an unclean leader election";
  return "";
}

StateReplay::Result StateReplay::reach(int64_t end) {
  if (pass_.unverified) {
    if (const std::string loss = find_loss(end); !loss.empty()) {
      return {.fault = fmt::format(
                  "cannot use the state topic {} on cluster {}: {}; restore it from the `policy export` "
                  "of a replica that still runs or from a backup, or delete it to start with none",
                  config_.topic, config_.cluster, loss)};
    }
    ByName<int64_t> offsets;
    for (const auto& [key, latest] : *pass_.unverified) {
      if (!latest.is_tombstone) offsets.emplace(key, latest.offset);
      last_offset_ = std::max(last_offset_, latest.offset);
    }
    offsets_ = std::move(offsets);
    pass_.unverified.reset();
  }
  if (!pass_.unreadable.empty()) return {.fault = pass_.unreadable.begin()->second};
  has_delivered_ = true;
  if (!std::exchange(pass_.changed, false)) return {};
  return {.state = std::make_shared<const State>(pass_.state)};
}

}  // namespace tenantry
