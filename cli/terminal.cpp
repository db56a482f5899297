#include "cli/terminal.h"

#include <algorithm>
#include <array>
#include <iostream>

#include "base/text.h"

namespace tenantry {
namespace {

bool is_continuation(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

/// The length of the first character, or 0 if it must be escaped.
size_t harmless_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first != 0x7F ? 1 : 0;
  const size_t length = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  if (first < 0xC0 || first > 0xF4 || text.size() < length) return 0;
  char32_t code = first & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if (!is_continuation(c)) return 0;
    code = code << 6U | (static_cast<unsigned char>(c) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> lowest{0xA0, 0x800, 0x10000};  // below are controls and overlong forms
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < lowest.at(length - 2) || code > 0x10FFFF || is_surrogate || breaks_or_reorders ? 0 : length;
}

size_t width_of(const std::string& cell) {
  return cell.size() - static_cast<size_t>(std::ranges::count_if(cell, is_continuation));
}

}  // namespace

std::string for_terminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = harmless_length(text);
    shown += length > 0 ? std::string(text.substr(0, length)) : "\\x" + to_hex(text.substr(0, 1));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

void print_table(const std::vector<Row>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(for_terminal(row[column])));
    }
  }
  for (const Row& row : rows) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = for_terminal(row[column]);
      line += cell;
      if (column + 1 < row.size()) line.append(widths[column] - width_of(cell) + 2, ' ');
    }
    std::cout << line << '\n';
  }
}

}  // namespace tenantry
