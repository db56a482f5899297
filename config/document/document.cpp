#include "config/document/document.h"

#include <toml++/toml.h>

#include <algorithm>

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

Place place_of(const toml::source_region& region, const PolicyFile& file) {
  return {&file, std::max<uint32_t>(region.begin.line, 1), std::max<uint32_t>(region.begin.column, 1)};
}

/// A date, or a time with its zone. TOML's are those of RFC 3339.
std::optional<MillisecondTime> time_of(const toml::node& node) {
  using namespace std::chrono;
  const auto midnight = [](const toml::date& date) {
    return sys_days(year(date.year) / date.month / date.day);
  };
  if (const auto* date = node.as_date()) return midnight(date->get());
  const auto* moment = node.as_date_time();
  if (moment == nullptr || !moment->get().offset) return std::nullopt;
  const auto& [date, time, offset] = moment->get();
  return midnight(date) + hours(time.hour) + minutes(time.minute - offset->minutes) + seconds(time.second) +
         floor<milliseconds>(nanoseconds(time.nanosecond));
}

void convert(toml::node& from, Node& node) {
  const PolicyFile& file = *node.key_place.file;
  node.place = place_of(from.source(), file);
  if (toml::table* table = from.as_table()) {
    node.children.reserve(table->size());
    for (auto&& [key, value] : *table) {
      convert(value, node.children.emplace_back(Node{std::string(key.str()), place_of(key.source(), file)}));
    }
    std::ranges::sort(node.children, {}, [](const Node& child) {
      return std::pair(child.key_place.line, child.key_place.column);
    });
  } else if (toml::array* list = from.as_array()) {
    node.value = Node::List{};
    node.children.reserve(list->size());
    for (toml::node& item : *list) {
      convert(item, node.children.emplace_back(Node{node.key, place_of(item.source(), file)}));
    }
  } else if (auto* text = from.as_string()) {
    node.value = std::move(text->get());
  } else if (const auto* integer = from.as_integer()) {
    node.value = integer->get();
  } else if (const auto* boolean = from.as_boolean()) {
    node.value = boolean->get();
  } else if (const std::optional<MillisecondTime> time = time_of(from)) {
    node.value = std::chrono::floor<std::chrono::seconds>(*time);
  } else {
    node.value = Node::Other{from.is_floating_point() ? "a number with a fraction or exponent"
                             : from.is_time()         ? "a time with no date"
                                                      : "a time with no zone (add Z for UTC)"};
  }
}

std::string_view line_of(std::string_view text, size_t number) {
  for (; number > 1 && text.find('\n') != npos; --number) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != npos; });
}

/// The parser's description, less every piece of a value that it quotes.
std::string without_values(std::string_view description) {
  if (has_any(description, {"cannot redefine", "cannot insert"})) {
    return std::string(description.substr(0, description.find_first_of("\r\n")));
  }
  description = description.substr(0, description.find(", saw '"));
  if (!has_any(description, {"'"}) || has_any(description, {": expected "})) return std::string(description);
  return std::string(description.substr(0, description.find_first_of(":'"))) + ": it is not valid";
}

std::string explain(std::string_view description, std::string_view line) {
  if (has_any(description, {"utf-8"})) return "the file is not UTF-8; save it as UTF-8";
  if (has_any(description, {"after '\\r'"}))
    return "lines end in a lone carriage return; save it with LF or CRLF";
  if (has_any(line, {"\u201C", "\u201D", "\u2018", "\u2019", "\u201E"})) {
    return "this line has curly quotes; type straight ones (\") instead";
  }
  if (has_any(line, {"\u00A0", "\u202F", "\u200B", "\uFEFF"})) {
    return "this line has a non-breaking or invisible space; type plain spaces instead";
  }
  if (has_any(description, {"escape sequence"})) {
    return "a backslash in double quotes starts an escape; double it, or use single quotes";
  }
  if (has_any(description, {"parsing value", "parsing boolean", "parsing floating", "integer"})) {
    return "this is not a TOML value; put text in double quotes, and write true, false and numbers plainly";
  }
  std::string message = "not valid TOML: " + without_values(description);
  if (has_any(description, {"parsing string"})) message += "; check that the quotes are closed";
  if (has_any(description, {"parsing inline table"})) message += "; { ... } must be on one line";
  return message;
}

}  // namespace

std::optional<Node> parse_document(std::string_view text, const PolicyFile& file, Report& report) {
  try {
    toml::table table = toml::parse(text);
    Node root{.key_place = {&file}};
    convert(table, root);
    root.place = root.key_place;
    return root;
  } catch (const toml::parse_error& error) {
    const Place place = place_of(error.source(), file);
    report.fault_in_reading(place, explain(error.description(), line_of(text, place.line)));
    return std::nullopt;
  }
}

std::optional<MillisecondTime> parse_precise_time(std::string_view text) {
  // Nothing else could bring in a comment or a second key.
  if (text.find_first_not_of("0123456789-+:.TtZz ") != npos) return std::nullopt;
  try {
    return time_of(toml::parse("time = " + std::string(text)).at("time"));
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

std::optional<std::chrono::sys_seconds> parse_time(std::string_view text) {
  const std::optional<MillisecondTime> time = parse_precise_time(text);
  return time ? std::optional(std::chrono::floor<std::chrono::seconds>(*time)) : std::nullopt;
}

}  // namespace tenantry
