// Sizes and lengths of time as people write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

/// Bytes, from a number with or without a unit, such as `10MB` or `1.5 GiB`. Part of a byte is dropped.
std::optional<int64_t> parse_size(std::string_view text);
/// Why `parse_size` refuses the text, to follow the name of what it was given for.
std::string size_fault(std::string_view text);
/// In the largest unit that loses nothing.
std::string format_size(int64_t bytes);

/// Seconds, or whole numbers with `s`, `m`, `h` or `d`, such as `1h30m`.
std::optional<std::chrono::seconds> parse_duration(std::string_view text);

}  // namespace tenantry
