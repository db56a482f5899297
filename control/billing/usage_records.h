// What the two usage topics hold. No I/O.
//
// A replica keeps a sheet for each day on which it runs, and no other writes to that. A sheet holds totals,
// never increments, so writing one twice counts nothing twice. Its figures are in pages, which never change,
// and one small record of the index says where those lie. So a bill reads only the pages that it needs.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/account_key.h"

namespace tenantry {

using UtcHour = std::chrono::sys_time<std::chrono::hours>;
inline constexpr int hours_in_day = 24;
inline constexpr int seconds_in_hour = 3600;

struct Amounts {
  /// `weight` is for storage and partitions.
  void add(const Amounts& more, double weight = 1);
  bool operator==(const Amounts&) const = default;

  int64_t produced_bytes = 0;
  int64_t fetched_bytes = 0;
  int64_t requests = 0;
  double stored_byte_hours = 0;
  double partition_hours = 0;
  // Storage was known for some of the time, and unknown for some.
  bool has_storage = false;
  bool lacks_storage = false;
};
using AmountsByAccount = std::map<AccountKey, Amounts>;

/// Each fits Kafka's default limit on a record.
std::vector<std::string> encode_pages(const AmountsByAccount& accounts);

/// It points into its page.
struct PageEntry {
  std::string_view tenant;
  std::string_view home;
  std::string_view login;
  Amounts amounts;
};
/// Throws std::runtime_error with the fault, here and below.
std::vector<PageEntry> decode_page(std::string_view page);

struct PagePlace {
  int32_t number;  // within its sheet
  int64_t offset;

  bool operator==(const PagePlace&) const = default;
};
using PagePlaces = std::vector<PagePlace>;

std::string page_key(const std::string& sheet_key, int32_t number);

struct Sheet {
  struct Period {
    PagePlaces traffic;   // of clients, through this replica
    PagePlaces holdings;  // of namespaces, which every replica measures
    // The seconds of an hour that `holdings` stand for.
    int32_t measured_from = 0;
    int32_t measured_to = 0;

    bool operator==(const Period&) const = default;
  };

  bool operator==(const Sheet&) const = default;

  std::chrono::sys_days day;
  std::map<int, Period> hours{};
  Period total{};  // of the hours before `summed_hours`
  int summed_hours = 0;
};

std::string encode_sheet(const Sheet& sheet);
Sheet decode_sheet(std::string_view record);

}  // namespace tenantry
