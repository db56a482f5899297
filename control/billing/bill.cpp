#include "control/billing/bill.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <stdexcept>
#include <tuple>

namespace tenantry {
namespace {

using Weights = std::array<double, hours_in_day>;  // by the hour of the day
using MeasuredSeconds = std::array<std::bitset<seconds_in_hour>, hours_in_day>;

/// Every replica measures the same disks, so each second counts for the first sheet that has it. Gives the
/// part of each hour's holdings that counts.
Weights claim_seconds(const Sheet& sheet, MeasuredSeconds& taken) {
  Weights weights{};
  for (const auto& [hour, period] : sheet.hours) {
    const int length = period.measured_to - period.measured_from;
    const auto at = static_cast<size_t>(hour);
    weights.at(at) = 1;
    if (length <= 0) continue;
    std::bitset<seconds_in_hour> own;
    own.set();
    own >>= static_cast<size_t>(seconds_in_hour - length);
    own <<= static_cast<size_t>(period.measured_from);
    weights.at(at) = static_cast<double>((own & ~taken.at(at)).count()) / length;
    taken.at(at) |= own;
  }
  return weights;
}

int first_measured_second(const Sheet& sheet) {
  for (const auto& [hour, period] : sheet.hours) {
    if (period.measured_to > 0) return hour * seconds_in_hour + period.measured_from;
  }
  return INT32_MAX;
}

class BillMaker {
 public:
  BillMaker(const BillQuery& query, UsageIndex& index, RecordLog& pages)
      : query_(query), index_(index), pages_(pages) {}

  /// It takes the day's total where that stands for just the hours that are wanted, in full.
  void add_sheet(const std::string& key, const Sheet& sheet, PagePlaces Sheet::Period::*kind,
                 Weights weights) {
    bool takes_total = query_.by != BillQuery::By::hour;
    for (const auto& [hour, period] : sheet.hours) {
      const UtcHour start = sheet.day + std::chrono::hours(hour);
      double& weight = weights.at(static_cast<size_t>(hour));
      if (start < query_.from || start >= query_.to) weight = 0;
      if (hour < sheet.summed_hours && weight != 1) takes_total = false;
    }
    if (takes_total) add_pages(key, sheet.total.*kind, sheet.day, 1);
    for (const auto& [hour, period] : sheet.hours) {
      const double weight = weights.at(static_cast<size_t>(hour));
      if (weight > 0 && (!takes_total || hour >= sheet.summed_hours))
        add_pages(key, period.*kind, sheet.day + std::chrono::hours(hour), weight);
    }
  }

  Bill finish(size_t damaged_sheets) const {
    Bill bill{.damaged_records = damaged_sheets + damaged_pages_};
    for (const auto& [key, row] : rows_) {
      const size_t gap = key.find(' ');
      bill.rows.emplace(query_.by == BillQuery::By::client
                            ? std::pair(key.substr(gap + 1), key.substr(0, gap))
                            : std::pair(key, std::string()),
                        row);
    }
    return bill;
  }

 private:
  void add_pages(const std::string& sheet_key, const PagePlaces& places, UtcHour start, double weight) {
    const std::string time =
        text_of_hour(query_.by == BillQuery::By::day ? std::chrono::floor<std::chrono::days>(start) : start);
    for (const PagePlace& place : places) {
      const std::string key = page_key(sheet_key, place.number);
      const std::optional<RecordLog::Stretch> found = pages_.read(place.offset, 1);
      std::vector<PageEntry> entries;
      try {
        const LogRecord* page = found && !found->records.empty() ? &found->records.front() : nullptr;
        if (page == nullptr || page->key != key || !page->value) throw std::runtime_error("it is not there");
        if (!page->fault.empty()) throw std::runtime_error(page->fault);
        entries = decode_page(*page->value);
      } catch (const std::runtime_error& error) {
        ++damaged_pages_;
        index_.report_damage(fmt::format("{} at offset {} of the pages", printable(key), place.offset),
                             error.what());
      }
      for (const PageEntry& entry : entries) {
        if (!query_.wants || query_.wants(entry)) row_of(key_of(entry, time)).add(entry.amounts, weight);
      }
    }
  }

  std::string_view key_of(const PageEntry& entry, std::string_view time) {
    switch (query_.by) {
      case BillQuery::By::tenant: return entry.home.substr(0, entry.home.find('/'));
      case BillQuery::By::space: return entry.home;
      case BillQuery::By::client: return client_key_.assign(entry.home).append(1, ' ').append(entry.login);
      default: return time;
    }
  }

  Amounts& row_of(std::string_view key) {
    if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
    if (rows_.size() == Bill::most_rows)
      throw std::length_error(fmt::format("there are more than {} rows", Bill::most_rows));
    return rows_[std::string(key)];
  }

  const BillQuery& query_;
  UsageIndex& index_;
  RecordLog& pages_;
  TextMap<Amounts> rows_;
  std::string client_key_;
  size_t damaged_pages_ = 0;
};

}  // namespace

std::string text_of_hour(UtcHour hour) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::sys_seconds(hour).time_since_epoch().count()));
}

Bill make_bill(const BillQuery& query, UsageIndex& index, RecordLog& index_log, RecordLog& pages) {
  const UsageIndex::View view = index.catch_up(index_log);
  // In an order that later records do not change, so that a past hour keeps its figures.
  std::map<std::chrono::sys_days, std::map<std::pair<int, std::string>, const Sheet*>> days;
  for (const auto& [key, sheet] : view.sheets) {
    if (sheet->day < query.to && sheet->day + std::chrono::days(1) > query.from)
      days[sheet->day][{first_measured_second(*sheet), key}] = sheet.get();
  }
  Weights whole{};
  whole.fill(1);
  BillMaker maker(query, index, pages);
  for (const auto& [day, sheets] : days) {
    MeasuredSeconds taken{};
    for (const auto& [order, sheet] : sheets) {
      maker.add_sheet(order.second, *sheet, &Sheet::Period::traffic, whole);
      if (query.by != BillQuery::By::client)
        maker.add_sheet(order.second, *sheet, &Sheet::Period::holdings, claim_seconds(*sheet, taken));
    }
  }
  return maker.finish(view.damaged);
}

}  // namespace tenantry
