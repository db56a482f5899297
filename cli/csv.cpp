#include "cli/csv.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <iostream>

#include "cli/terminal.h"

namespace tenantry {
namespace {

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = for_terminal(value.get_ref<const std::string&>());
  if (text.find_first_of("=+-@' ") == 0 ||
      text.find_first_not_of("0123456789eE+-.,/:%$() ") == std::string::npos)
    text.insert(0, 1, '\'');
  // Some spreadsheets split at a semicolon, and then take no notice of quotes that began before it.
  for (const char sign : std::string_view("=+-@"))
    boost::replace_all(text, std::string{';', sign}, std::string{';', '\'', sign});
  if (text.find_first_of(",;\" ") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

}  // namespace

void print_csv(const Json& items, const std::vector<std::string>& keys) {
  std::cout << fmt::format("{}\n", fmt::join(keys, ","));
  for (const Json& item : items) {
    for (const std::string& key : keys)
      std::cout << csv_cell(item.at(key)) << (&key == &keys.back() ? '\n' : ',');
  }
}

}  // namespace tenantry
