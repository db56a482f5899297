#include "control/billing/usage_index.h"

#include <spdlog/spdlog.h>

#include <array>
#include <stdexcept>

namespace tenantry {

void UsageIndex::report_damage(const std::string& what, const std::string& fault) {
  ++damaged_records_;
  if (Clock::now() < next_warning_.load()) return;
  next_warning_ = Clock::now() + std::chrono::seconds(10);
  spdlog::warn("the usage record {} is damaged, and is passed over: {}", what, fault);
}

void UsageIndex::take(const LogRecord& record) {
  latest_time_ = record.time;
  try {
    if (!record.fault.empty()) throw std::runtime_error(record.fault);
    if (record.value) {
      sheets_.insert_or_assign(record.key, std::make_shared<const Sheet>(decode_sheet(*record.value)));
    } else {
      sheets_.erase(record.key);
    }
    damaged_keys_.erase(record.key);
  } catch (const std::runtime_error& error) {
    damaged_keys_.insert(record.key);
    report_damage(fmt::format("{} at offset {} of the index", printable(record.key), record.offset),
                  error.what());
  }
}

UsageIndex::View UsageIndex::catch_up(RecordLog& index) {
  constexpr int64_t bytes_at_once = int64_t{4} << 20U;
  const std::lock_guard lock(mutex_);
  const auto restart = [&](int64_t position) {
    sheets_.clear();
    damaged_keys_.clear();
    position_ = position;
  };
  if (index.id() != topic_id_) restart(0);
  topic_id_ = index.id();
  for (bool has_restarted = false; !topic_id_.empty();) {
    const std::optional<RecordLog::Stretch> stretch = index.read(position_, bytes_at_once);
    if (!stretch) {
      if (std::exchange(has_restarted, true)) throw std::runtime_error("the index of usage keeps moving");
      restart(index.first_offset());
      continue;
    }
    for (const LogRecord& record : stretch->records) take(record);
    position_ = stretch->next;
    if (stretch->is_last) break;
  }
  return {sheets_, damaged_keys_.size()};
}

void UsageIndex::expire(RecordLog& index, RecordLog& pages, std::chrono::days keep, WallTime now) {
  const View view = catch_up(index);
  std::chrono::sys_days today = std::chrono::floor<std::chrono::days>(now);
  if (const std::lock_guard lock(mutex_); latest_time_ >= 0) {
    const std::chrono::sys_time<std::chrono::milliseconds> at_broker{std::chrono::milliseconds(latest_time_)};
    today = std::min(today, std::chrono::floor<std::chrono::days>(at_broker));
  }
  for (const auto& entry : view.sheets) {
    const Sheet& sheet = *entry.second;
    if (sheet.day >= today - keep) continue;
    std::vector<LogRecord> tombstones;
    const auto erase = [&](const Sheet::Period& period) {
      for (const PagePlaces* places : {&period.traffic, &period.holdings}) {
        for (const PagePlace& place : *places) tombstones.push_back({page_key(entry.first, place.number)});
      }
    };
    erase(sheet.total);
    for (const auto& [hour, period] : sheet.hours) erase(period);
    if (!tombstones.empty()) pages.append(tombstones);
    index.append(std::array{LogRecord{entry.first}});
  }
}

}  // namespace tenantry
