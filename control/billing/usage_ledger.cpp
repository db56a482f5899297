#include "control/billing/usage_ledger.h"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"

namespace tenantry {

UsageLedger::UsageLedger(std::chrono::sys_seconds now) {
  open_sheet(now);
}

int UsageLedger::hour_of_day() const {
  return static_cast<int>((open_hour() - sheets_.back().sheet.day).count());
}

void UsageLedger::open_sheet(std::chrono::sys_seconds now) {
  const std::string key =
      fmt::format("{:%F}/{}", fmt::gmtime(now.time_since_epoch().count()), to_hex(crypto::random_bytes(8)));
  sheets_.push_back({key, {std::chrono::floor<std::chrono::days>(now)}});
  reached_ = now;
  if (sheets_.size() <= most_sheets) return;
  spdlog::error("the usage in {} could not be written for too long, and is dropped", sheets_.front().key);
  sheets_.pop_front();
}

void UsageLedger::add(std::map<AccountKey, ClientTraffic>& traffic) {
  for (; !traffic.empty(); traffic.erase(traffic.begin())) {
    const auto& [key, used] = *traffic.begin();
    sheets_.back().sheet.hours.try_emplace(hour_of_day());
    Figures& figures = sheets_.back().hours[hour_of_day()].traffic;
    figures.accounts[key].add({used.produced_bytes, used.fetched_bytes, used.requests});
    figures.has_changed = true;
  }
}

/// `end` is within the open hour, or is its end.
void UsageLedger::charge_until(std::chrono::sys_seconds end, const Census* census) {
  if (census == nullptr || end <= reached_) return;
  Sheet::Period& period = sheets_.back().sheet.hours[hour_of_day()];
  Figures& figures = sheets_.back().hours[hour_of_day()].holdings;
  const auto second_of = [&](std::chrono::sys_seconds time) {
    return static_cast<int32_t>((time - open_hour()).count());
  };
  if (period.measured_to == 0) period.measured_from = period.measured_to = second_of(reached_);
  // First, so that an allocation that fails cannot have the same time charged again.
  const double hours = (second_of(end) - period.measured_to) / double{seconds_in_hour};
  period.measured_to = second_of(end);
  figures.has_changed = true;
  for (const auto& [account, holding] : census->holdings) {
    if (account.scope() != Scope::space) continue;
    figures.accounts[account].add(
        {.stored_byte_hours = holding.knows_storage ? static_cast<double>(holding.stored_bytes) : 0,
         .partition_hours = static_cast<double>(holding.partitions),
         .has_storage = holding.knows_storage,
         .lacks_storage = !holding.knows_storage},
        hours);
  }
}

void UsageLedger::close_hour() {
  OpenSheet& open = sheets_.back();
  const int hour = hour_of_day();
  if (open.sheet.summed_hours > hour) return;
  Tally total = open.total;
  for (const auto kind : {&Tally::traffic, &Tally::holdings}) {
    for (const auto& [account, amounts] : (open.hours[hour].*kind).accounts) {
      (total.*kind).accounts[account].add(amounts);
      (total.*kind).has_changed = true;
    }
  }
  open.total = std::move(total);
  open.sheet.summed_hours = hour + 1;
}

void UsageLedger::advance(std::chrono::sys_seconds now, const Census* census) {
  using namespace std::chrono_literals;
  // The clock has been set. A new sheet keeps each one's hours in order, and charges for no time that was
  // skipped.
  if (now < open_hour() || now - reached_ > 2h) return open_sheet(now);
  while (now >= open_hour() + 1h) {
    const UtcHour next = open_hour() + 1h;
    charge_until(next, census);
    close_hour();
    if (hour_of_day() == hours_in_day - 1) open_sheet(next);
    reached_ = next;
  }
  charge_until(now, census);
  reached_ = std::max(reached_, now);
}

void UsageLedger::save_figures(OpenSheet& open, Figures& figures, PagePlaces& places, RecordLog& pages) {
  if (!figures.has_changed) return;
  PagePlaces written;
  for (std::string& page : encode_pages(figures.accounts)) {
    const int32_t number = open.spent_pages.emplace_back(open.next_page++);
    written.push_back(
        {number, pages.append(std::array{LogRecord{page_key(open.key, number), std::move(page)}})});
  }
  open.spent_pages.reserve(open.spent_pages.size() + places.size());
  open.spent_pages.resize(open.spent_pages.size() - written.size());
  for (const PagePlace& place : places) open.spent_pages.push_back(place.number);
  places = std::move(written);
  figures.has_changed = false;
  open.has_changed = true;
}

/// The index is written only once all the pages that it names are there, and those that it named before are
/// erased only after that. So a replica may die at any point.
void UsageLedger::save_sheet(OpenSheet& open, RecordLog& index, RecordLog& pages) {
  const auto save_tally = [&](Tally& tally, Sheet::Period& period) {
    save_figures(open, tally.traffic, period.traffic, pages);
    save_figures(open, tally.holdings, period.holdings, pages);
  };
  for (auto& [hour, tally] : open.hours) save_tally(tally, open.sheet.hours[hour]);
  save_tally(open.total, open.sheet.total);
  if (open.has_changed) index.append(std::array{LogRecord{open.key, encode_sheet(open.sheet)}});
  open.has_changed = false;
  open.hours.erase(open.hours.begin(), open.hours.lower_bound(open.sheet.summed_hours));
  while (!open.spent_pages.empty()) {
    constexpr size_t most_at_once = 1000;
    const size_t kept = open.spent_pages.size() - std::min(open.spent_pages.size(), most_at_once);
    std::vector<LogRecord> tombstones;
    for (size_t at = kept; at < open.spent_pages.size(); ++at)
      tombstones.push_back({page_key(open.key, open.spent_pages[at])});
    pages.append(tombstones);
    open.spent_pages.resize(kept);
  }
}

void UsageLedger::save(RecordLog& index, RecordLog& pages) {
  for (; sheets_.size() > 1; sheets_.pop_front()) save_sheet(sheets_.front(), index, pages);
  save_sheet(sheets_.back(), index, pages);
}

}  // namespace tenantry
