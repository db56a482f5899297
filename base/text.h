// Small text helpers that names, logs and policy files share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tenantry {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

/// A hash map that is looked up by string_view, with no copy.
template <typename T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// A peer's text made safe for one log line: in quotes, escaped to printable ASCII, and cut short.
std::string printable(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

}  // namespace tenantry
