#include "cli/terminal.h"

#include <utf8.h>

#include <algorithm>
#include <iostream>

#include "base/text.h"

namespace tenantry {
namespace {

bool is_harmless(char32_t code) {
  const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
  const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !is_control && !breaks_or_reorders;
}

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += "\\x" + to_hex({&byte, 1});
  return text;
}

/// For the result of `for_terminal`, which is UTF-8.
size_t width_of(const std::string& cell) {
  return static_cast<size_t>(utf8::distance(cell.begin(), cell.end()));
}

}  // namespace

std::string for_terminal(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  std::string shown;
  for (const char* at = text.begin(); at != text.end();) {
    const char* const invalid = utf8::find_invalid(at, text.end());
    while (at != invalid) {
      const char* const start = at;
      const char32_t code = utf8::next(at, invalid);
      shown += is_harmless(code) ? std::string(start, at) : escaped({start, at});
    }
    if (at != text.end()) shown += escaped({at++, 1});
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
