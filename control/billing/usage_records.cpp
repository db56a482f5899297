// Both kinds of record are in Kafka's flexible encoding, after a byte that names their format.
#include "control/billing/usage_records.h"

#include <bit>
#include <stdexcept>

#include "protocol/wire.h"

namespace tenantry {
namespace {

constexpr int8_t usage_format = 1;
constexpr size_t page_bytes = size_t{512} << 10U;
constexpr uint8_t has_storage_bit = 1;
constexpr uint8_t lacks_storage_bit = 2;

/// Only a forged page could overflow it.
int64_t capped_sum(int64_t left, int64_t right) {
  return left > INT64_MAX - right ? INT64_MAX : left + right;
}

void write_entry(Writer& writer, const AccountKey& key, const Amounts& amounts) {
  writer.string(key.tenant, true);
  writer.string(key.home, true);
  writer.string(key.login, true);
  if (key.scope() == Scope::client) {
    for (const int64_t count : {amounts.produced_bytes, amounts.fetched_bytes, amounts.requests})
      writer.number(count);
    return;
  }
  writer.number(std::bit_cast<int64_t>(amounts.stored_byte_hours));
  writer.number(std::bit_cast<int64_t>(amounts.partition_hours));
  writer.number(static_cast<uint8_t>((amounts.has_storage ? has_storage_bit : 0) |
                                     (amounts.lacks_storage ? lacks_storage_bit : 0)));
}

PageEntry read_entry(Reader& reader) {
  constexpr double most = 1e24;
  PageEntry entry{reader.string(true), reader.string(true), reader.string(true), {}};
  Amounts& amounts = entry.amounts;
  if (entry.tenant.empty() || entry.home.empty()) reader.fail("an entry has no namespace");
  if (!entry.login.empty()) {
    for (int64_t* count : {&amounts.produced_bytes, &amounts.fetched_bytes, &amounts.requests}) {
      *count = reader.number<int64_t>();
      if (*count < 0) reader.fail("an amount is out of range");
    }
    return entry;
  }
  for (double* hours : {&amounts.stored_byte_hours, &amounts.partition_hours}) {
    *hours = std::bit_cast<double>(reader.number<int64_t>());
    if (const bool is_sane = *hours >= 0 && *hours <= most; !is_sane)
      reader.fail("an amount is out of range");
  }
  const auto bits = reader.number<uint8_t>();
  amounts.has_storage = (bits & has_storage_bit) != 0;
  amounts.lacks_storage = (bits & lacks_storage_bit) != 0;
  return entry;
}

void write_period(Writer& writer, const Sheet::Period& period) {
  for (const PagePlaces* places : {&period.traffic, &period.holdings}) {
    writer.count(places->size(), true);
    for (const PagePlace& place : *places) {
      writer.number(place.number);
      writer.number(place.offset);
    }
  }
  writer.varint(static_cast<size_t>(period.measured_from));
  writer.varint(static_cast<size_t>(period.measured_to));
}

int read_up_to(Reader& reader, uint32_t most) {
  const uint32_t value = reader.varint();
  if (value > most) reader.fail("a time is out of range");
  return static_cast<int>(value);
}

Sheet::Period read_period(Reader& reader) {
  Sheet::Period period;
  for (PagePlaces* places : {&period.traffic, &period.holdings}) {
    for (size_t left = reader.count(true); left > 0 && reader.ok(); --left)
      places->push_back({reader.number<int32_t>(), reader.number<int64_t>()});
  }
  period.measured_from = read_up_to(reader, seconds_in_hour);
  period.measured_to = read_up_to(reader, seconds_in_hour);
  return period;
}

Reader open_record(std::string_view record) {
  Reader reader(record);
  if (reader.number<int8_t>() != usage_format) reader.fail("it is in no format that this release knows");
  return reader;
}

}  // namespace

void Amounts::add(const Amounts& more, double weight) {
  produced_bytes = capped_sum(produced_bytes, more.produced_bytes);
  fetched_bytes = capped_sum(fetched_bytes, more.fetched_bytes);
  requests = capped_sum(requests, more.requests);
  stored_byte_hours += weight * more.stored_byte_hours;
  partition_hours += weight * more.partition_hours;
  has_storage = has_storage || more.has_storage;
  lacks_storage = lacks_storage || more.lacks_storage;
}

std::vector<std::string> encode_pages(const AmountsByAccount& accounts) {
  std::vector<std::string> pages;
  for (const auto& [key, amounts] : accounts) {
    if (pages.empty() || pages.back().size() >= page_bytes) Writer(pages.emplace_back()).number(usage_format);
    Writer writer(pages.back());
    write_entry(writer, key, amounts);
  }
  return pages;
}

std::vector<PageEntry> decode_page(std::string_view page) {
  Reader reader = open_record(page);
  std::vector<PageEntry> entries;
  while (reader.ok() && reader.left() > 0) entries.push_back(read_entry(reader));
  if (!reader.ok()) throw std::runtime_error(reader.fault());
  return entries;
}

std::string page_key(const std::string& sheet_key, int32_t number) {
  return sheet_key + '/' + std::to_string(number);
}

std::string encode_sheet(const Sheet& sheet) {
  std::string record;
  Writer writer(record);
  writer.number(usage_format);
  writer.varint(static_cast<size_t>(sheet.day.time_since_epoch().count()));
  writer.varint(static_cast<size_t>(sheet.summed_hours));
  write_period(writer, sheet.total);
  writer.count(sheet.hours.size(), true);
  for (const auto& [hour, period] : sheet.hours) {
    writer.varint(static_cast<size_t>(hour));
    write_period(writer, period);
  }
  return record;
}

Sheet decode_sheet(std::string_view record) {
  constexpr uint32_t last_day = 100'000;  // which a `WallTime` can still hold
  Reader reader = open_record(record);
  Sheet sheet{std::chrono::sys_days(std::chrono::days(read_up_to(reader, last_day)))};
  sheet.summed_hours = read_up_to(reader, hours_in_day);
  sheet.total = read_period(reader);
  for (size_t left = reader.count(true); left > 0 && reader.ok(); --left) {
    const int hour = read_up_to(reader, hours_in_day - 1);
    sheet.hours[hour] = read_period(reader);
  }
  if (reader.left() > 0) reader.fail("more follows its last field");
  if (!reader.ok()) throw std::runtime_error(reader.fault());
  return sheet;
}

}  // namespace tenantry
