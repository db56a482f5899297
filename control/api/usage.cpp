// The route for what each team has used.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "config/document/document.h"
#include "config/sections/address.h"
#include "control/api/handlers.h"
#include "control/billing/bill.h"

namespace tenantry::api {
namespace {

using By = BillQuery::By;

/// In the order of `By`.
constexpr std::array<std::string_view, 5> groupings{"tenant", "namespace", "client", "day", "hour"};
/// A day's hours have as many entries each as the whole day.
constexpr std::chrono::days longest_by_hour{8};

std::optional<MillisecondTime> time_parameter(const Call& call, std::string_view name) {
  constexpr int64_t last = 253'402'297'200'000;  // the last hour of the year 9999
  const std::optional<std::string> text = call.parameter(name);
  if (!text) return std::nullopt;
  if (const std::optional<int64_t> number = parse_number(*text, 0, last))
    return MillisecondTime(std::chrono::milliseconds(*number));
  const std::optional<MillisecondTime> time = parse_precise_time(*text);
  if (!time || time->time_since_epoch().count() < 0 || time->time_since_epoch().count() > last) {
    bad_request(fmt::format(R"("{}" must be a time since 1970, such as 2027-01-31T12:00:00Z, not {})", name,
                            printable(*text)));
  }
  return time;
}

std::string text_of_time(MillisecondTime time) {
  const auto hour = std::chrono::floor<std::chrono::hours>(time);
  const std::chrono::hh_mm_ss within(time - hour);
  return fmt::format("{}{:02}:{:02}Z", text_of_hour(hour).substr(0, std::size("2027-01-31T12")),
                     within.minutes().count(), within.seconds().count());
}

UtcHour start_of_month(MillisecondTime time) {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  return std::chrono::sys_days(date.year() / date.month() / 1);
}

/// The range takes in every hour that it touches.
BillQuery read_query(const Call& call, MillisecondTime now) {
  const std::string by = call.parameter("by").value_or("namespace");
  const auto* grouping = std::ranges::find(groupings, by);
  if (grouping == groupings.end())
    bad_request(fmt::format(R"("by" must be one of {}, not {})", fmt::join(groupings, ", "), printable(by)));
  constexpr std::chrono::milliseconds instant{1};
  const MillisecondTime to = time_parameter(call, "to").value_or(now + instant);
  const MillisecondTime from = time_parameter(call, "from").value_or(start_of_month(to - instant));
  if (to < from) {
    bad_request(fmt::format(R"(the range ends before it starts: "to" is {}, and "from" is {})",
                            text_of_time(to), text_of_time(from)));
  }
  BillQuery query{std::chrono::floor<std::chrono::hours>(from), std::chrono::ceil<std::chrono::hours>(to),
                  static_cast<By>(grouping - groupings.begin())};
  if (query.by == By::hour && query.to - query.from > longest_by_hour)
    bad_request(fmt::format("a range by hour may have at most {} days", longest_by_hour.count()));
  return query;
}

/// A name need not exist any more, since a team that has gone still has its last bill.
std::function<bool(const PageEntry&)> read_filter(const Call& call, By by) {
  const std::optional<std::string> tenant = call.parameter("tenant");
  const std::optional<std::string> space = call.parameter("namespace");
  if (tenant && (tenant->empty() || tenant->find('/') != std::string::npos))
    bad_request(fmt::format(R"("tenant" must be a tenant's name, not {})", printable(*tenant)));
  if (space && std::ranges::count(*space, '/') != 1)
    bad_request(fmt::format(R"("namespace" must be tenant/namespace, not {})", printable(*space)));
  if (tenant) call.require_access_to(*tenant);
  if (space) call.require_access_to(*space);
  if (!tenant && !space && !call.is_tenant_scoped()) return nullptr;
  // Another tenant's client that is at home here is on the bill, but is not named.
  return [stem = tenant || call.is_tenant_scoped() ? tenant.value_or(call.who.tenant) + '/' : "", space,
          named = by == By::client ? call.who.tenant : ""](const PageEntry& entry) {
    return entry.home.starts_with(stem) && (!space || entry.home == *space) &&
           (named.empty() || entry.tenant == named);
  };
}

Json rounded(double value, double steps) {
  constexpr double most_whole = 9e18;
  const double near = std::round(value * steps) / steps;
  return near == std::round(near) && near < most_whole ? Json(static_cast<int64_t>(near)) : Json(near);
}

Json describe_row(By by, const std::pair<std::string, std::string>& key, const Amounts& amounts) {
  Json row = Json::object();
  row[groupings.at(static_cast<size_t>(by))] = key.first;
  row["produced_bytes"] = amounts.produced_bytes;
  row["fetched_bytes"] = amounts.fetched_bytes;
  row["requests"] = amounts.requests;
  row["stored_byte_hours"] =
      amounts.has_storage || by == By::client ? rounded(amounts.stored_byte_hours, 1) : Json();
  row["partition_hours"] = rounded(amounts.partition_hours, 10'000);
  if (by == By::client) row["namespace"] = key.second;
  return row;
}

}  // namespace

Json show_usage(Call& call) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  BillQuery query = read_query(call, now);
  query.wants = read_filter(call, query.by);
  const Config& files = *call.effective->files;
  if (!files.usage)
    throw ApiError(Status::conflict, "usage is kept only with [usage]; add that table to the policy file",
                   no_tenant());
  const UtcHour oldest = std::chrono::floor<std::chrono::days>(now) - files.usage->keep;
  query.from = std::min(std::max(query.from, oldest), query.to);

  const AdminPool::Loan cluster = call.admins.borrow(files.state->cluster);
  PartitionLog index(*cluster, files.usage->topic);
  PartitionLog pages(*cluster, files.usage->pages_topic());
  Bill bill;
  try {
    bill = make_bill(query, call.usage_index, index, pages);
  } catch (const std::length_error& error) {
    bad_request(std::string(error.what()) + "; ask for a shorter range, or for one tenant");
  }
  Json items = Json::array();
  bool lacks_storage = false;
  for (const auto& [key, amounts] : bill.rows) {
    items.push_back(describe_row(query.by, key, amounts));
    lacks_storage = lacks_storage || amounts.lacks_storage;
  }
  Json reply{{"by", groupings.at(static_cast<size_t>(query.by))},
             {"from", text_of_hour(query.from)},
             {"to", text_of_hour(query.to)},
             {"all_storage", !lacks_storage},
             {"damaged_records", bill.damaged_records}};
  reply["items"] = std::move(items);
  return reply;
}

}  // namespace tenantry::api
