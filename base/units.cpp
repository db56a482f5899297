#include "base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace tenantry {
namespace {

struct Unit {
  std::string_view name;
  int64_t factor;
};

constexpr auto size_units = std::to_array<Unit>({{"TiB", int64_t{1} << 40U},
                                                 {"TB", 1'000'000'000'000},
                                                 {"GiB", int64_t{1} << 30U},
                                                 {"GB", 1'000'000'000},
                                                 {"MiB", int64_t{1} << 20U},
                                                 {"MB", 1'000'000},
                                                 {"KiB", int64_t{1} << 10U},
                                                 {"kB", 1'000},
                                                 {"", 1}});
constexpr auto time_units = std::to_array<Unit>({{"d", 86'400}, {"h", 3'600}, {"m", 60}, {"s", 1}});

/// Takes the digits from the front of `text`.
std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// Nothing for no digits, or too many.
std::optional<int64_t> value_of_digits(std::string_view digits) {
  int64_t number = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return result.ec == std::errc{} ? std::optional(number) : std::nullopt;
}

struct WrittenSize {
  bool is_negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::string_view unit;
};

WrittenSize split_size(std::string_view text) {
  WrittenSize size{.is_negative = text.starts_with('-')};
  if (size.is_negative) text.remove_prefix(1);
  size.whole = take_digits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    size.fraction = take_digits(text);
  }
  if (text.starts_with(' ')) text.remove_prefix(1);
  size.unit = text;
  return size;
}

}  // namespace

std::optional<int64_t> parse_size(std::string_view text) {
  const WrittenSize size = split_size(text);
  const auto* unit = std::ranges::find(size_units, size.unit, &Unit::name);
  const std::optional<int64_t> whole = value_of_digits(size.whole);
  if (unit == size_units.end() || !whole || (size.unit.empty() && !size.fraction.empty()))
    return std::nullopt;
  int64_t part = 0;
  for (size_t place = size.fraction.size(); place > 0; --place)
    part = (part + (size.fraction[place - 1] - '0') * unit->factor) / 10;
  if (*whole > (INT64_MAX - part) / unit->factor) return std::nullopt;
  return (*whole * unit->factor + part) * (size.is_negative ? -1 : 1);
}

std::string size_fault(std::string_view text) {
  constexpr std::string_view units = "kB, MB, GB, TB, KiB, MiB, GiB or TiB";
  // Longer text could be a secret in the wrong place.
  constexpr size_t longest_unit = 10;
  const WrittenSize size = split_size(text);
  if (size.whole.empty() || size.unit.size() > longest_unit || (size.unit.empty() && !size.fraction.empty()))
    return fmt::format(R"(must be a whole number of bytes, or a size such as "10 MB" in {})", units);
  if (std::ranges::count(size_units, size.unit, &Unit::name) > 0)
    return fmt::format("is {}, which is too large", printable(text));
  return fmt::format("is {}, with the unknown unit {}; use {}", printable(text), printable(size.unit), units);
}

std::string format_size(int64_t bytes) {
  const auto* unit =
      std::ranges::find_if(size_units, [&](const Unit& one) { return bytes % one.factor == 0; });
  if (bytes == 0 || unit->name.empty()) return std::to_string(bytes);
  return fmt::format("{} {}", bytes / unit->factor, unit->name);
}

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
  int64_t seconds = 0;
  do {
    const std::optional<int64_t> count = value_of_digits(take_digits(text));
    const auto* unit =
        std::ranges::find(time_units, text.empty() && seconds == 0 ? "s" : text.substr(0, 1), &Unit::name);
    if (!count || unit == time_units.end() || *count > (INT64_MAX - seconds) / unit->factor)
      return std::nullopt;
    seconds += *count * unit->factor;
    if (!text.empty()) text.remove_prefix(1);
  } while (!text.empty());
  return std::chrono::seconds(seconds);
}

}  // namespace tenantry
