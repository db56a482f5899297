// Adds the sheets up over a range of hours. It does no I/O but through the log that it is given.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "control/billing/usage_index.h"

namespace tenantry {

struct BillQuery {
  enum class By : uint8_t { tenant, space, client, day, hour };

  UtcHour from;
  UtcHour to;  // the first that is left out
  By by = By::space;
  std::function<bool(const PageEntry&)> wants = nullptr;  // null for all
};

struct Bill {
  static constexpr size_t most_rows = 500'000;

  /// By the row's name, or its time in RFC 3339; and for a client, its home.
  std::map<std::pair<std::string, std::string>, Amounts> rows;
  size_t damaged_records = 0;
};

/// Throws std::runtime_error if the logs cannot be read, and std::length_error beyond `most_rows`.
Bill make_bill(const BillQuery& query, UsageIndex& index, RecordLog& index_log, RecordLog& pages);

/// In RFC 3339.
std::string text_of_hour(UtcHour hour);

}  // namespace tenantry
