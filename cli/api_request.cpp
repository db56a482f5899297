// Turns a command's arguments into its request.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "base/units.h"
#include "cli/api.h"
#include "config/document/files.h"
#include "config/sections/address.h"
#include "http/url.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

/// At most `most` pieces, of which the last keeps its separators.
std::vector<std::string> split(std::string_view text, char separator, size_t most = npos) {
  std::vector<std::string> pieces;
  while (pieces.size() + 1 < most && text.find(separator) != npos) {
    pieces.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(pieces.back().size() + 1);
  }
  pieces.emplace_back(text);
  return pieces;
}

[[noreturn]] void refuse(const Option& option, std::string_view text, std::string_view wanted) {
  throw UsageError(option.is_positional()
                       ? fmt::format("{} is not {}", printable(text), wanted)
                       : fmt::format("{} takes {}, not {}", option.name, wanted, printable(text)));
}

int64_t number_of(const Option& option, std::string_view text) {
  const std::optional<int64_t> number = parse_number(text, INT64_MIN, INT64_MAX);
  if (!number) refuse(option, text, "a whole number");
  return *number;
}

int64_t milliseconds_of(const Option& option, std::string_view text) {
  if (const auto number = parse_number(text, 0, INT64_MAX)) return *number;
  const auto time = parse_precise_time(text);
  if (!time) refuse(option, text, "a time such as 2027-01-31 or 2027-01-31T12:00:00Z");
  const bool is_second = text.find(':') != npos && text.find('.') == npos;
  return time->time_since_epoch().count() + (option.type == ValueType::last_moment && is_second ? 999 : 0);
}

std::vector<std::string> parts_of(const Option& option, const std::string& text) {
  const size_t count = option.type == ValueType::space ? 2 : 3;
  std::vector<std::string> parts = split(text, '/', 3);
  if (parts.size() != count || std::ranges::count(parts, "") > 0) {
    refuse(option, text, count == 2 ? "tenant/namespace" : "tenant/namespace/name");
  }
  return parts;
}

Json json_of(const Node& node) {
  if (const auto* text = std::get_if<std::string>(&node.value)) return *text;
  if (const auto* number = std::get_if<int64_t>(&node.value)) return *number;
  if (const auto* truth = std::get_if<bool>(&node.value)) return *truth;
  const bool is_list = std::holds_alternative<Node::List>(node.value);
  if (!is_list && !std::holds_alternative<Node::Table>(node.value)) {
    throw UsageError(printable(node.key) + " must be text, a whole number, true or false");
  }
  Json json = is_list ? Json::array() : Json::object();
  for (const Node& child : node.children) (is_list ? json.emplace_back() : json[child.key]) = json_of(child);
  return json;
}

Json whole_table_of(const Option& option, const std::string& text) {
  const PolicyFile nowhere;
  Report ignored;
  const std::optional<Node> root = parse_document("table = " + text, nowhere, ignored);
  if (!root || root->children.size() != 1) refuse(option, text, option.placeholder + " or a TOML table");
  return json_of(root->children.front());
}

int64_t amount_of(const Option& option, const std::string& key, const std::string& text, bool is_size) {
  if (!is_size) {
    const std::optional<int64_t> number = parse_number(text, INT64_MIN, INT64_MAX);
    if (!number) refuse(option, text, "a whole number for " + printable(key));
    return *number;
  }
  const std::optional<int64_t> bytes = parse_size(boost::trim_copy(text));
  if (!bytes) throw UsageError(fmt::format("{}: {} {}", option.name, printable(key), size_fault(text)));
  return *bytes;
}

/// The server names a key that it does not know.
Json quota_of(const Option& option, const std::string& name, const std::string& text) {
  const QuotaKey* key = find_quota_key(name);
  return key == nullptr ? Json(text) : Json(amount_of(option, name, text, key->has(QuotaKey::size)));
}

/// Names the other kind of bound as null, so that a patch replaces it.
Json bound_of(const Option& option, const std::string& name, const std::string& text) {
  const size_t dots = text.find("..");
  if (dots == npos) return {{"min", nullptr}, {"max", nullptr}, {"allowed", split_at_commas(text)}};
  const auto end = [&](const std::string& part) {
    return part.empty() ? Json() : Json(amount_of(option, name, part, is_size_setting(name)));
  };
  return {{"min", end(text.substr(0, dots))}, {"max", end(text.substr(dots + 2))}, {"allowed", nullptr}};
}

void add_member(const Option& option, const std::string& text, Json& table) {
  const std::vector<std::string> member = split(text, '=', 2);
  if (member.size() != 2 || member[0].empty()) refuse(option, text, option.placeholder);
  const std::string& value = member[1];
  Json& slot = table[member[0]];
  if (option.type == ValueType::table_of_texts) {
    slot = value;
  } else if (option.type == ValueType::table_of_lists) {
    if (slot.is_null()) slot = Json::array();
    for (const std::string& item : split_at_commas(value)) slot.push_back(item);
  } else if (option.type == ValueType::table_of_names) {
    slot = value.empty() ? Json() : Json(value);
  } else if (lower_case(value) == unlimited_word) {
    slot = unlimited_word;
  } else if (!value.empty()) {
    slot = (option.type == ValueType::table_of_quotas ? quota_of : bound_of)(option, member[0], value);
  }
}

Json table_of(const Option& option, const std::vector<std::string>& texts) {
  Json table = Json::object();
  for (const std::string& text : texts) {
    if (text.starts_with('{')) {
      table.update(whole_table_of(option, text));
    } else if (option.type == ValueType::table_of_quotas || option.type == ValueType::table_of_names) {
      for (const std::string& member : split(text, ',')) add_member(option, member, table);
    } else {
      add_member(option, text, table);
    }
  }
  return table;
}

Json value_of(const Option& option, const std::vector<std::string>& texts) {
  const std::string& text = texts.back();
  switch (option.type) {
    case ValueType::flag: return true;
    case ValueType::text:
    case ValueType::space:
    case ValueType::qualified: return text;
    case ValueType::number: return number_of(option, text);
    case ValueType::moment:
    case ValueType::last_moment: return milliseconds_of(option, text);
    case ValueType::boolean:
      if (text != "true" && text != "false") refuse(option, text, "true or false");
      return text == "true";
    case ValueType::file: {
      const FileText file = read_text_file(text);
      if (!file.text) throw UsageError(fmt::format("cannot read {}: {}", printable(text), file.error));
      return *file.text;
    }
    case ValueType::list:
    case ValueType::texts:
    case ValueType::resets: {
      Json items = Json::array();
      for (const std::string& one : texts) {
        for (const std::string& item :
             option.type == ValueType::texts ? std::vector{one} : split_at_commas(one)) {
          if (!item.empty()) items.push_back(item);
        }
      }
      return items;
    }
    default: return table_of(option, texts);
  }
}

void add_to_body(const std::string& key, Json value, ApiRequest& request) {
  if (request.body.contains(key))
    throw UsageError(fmt::format("{} is given twice; keep one", printable(key)));
  request.body[key] = std::move(value);
}

void add_option(const Option& option, const std::vector<std::string>& texts, ApiRequest& request) {
  const bool has_parts = option.type == ValueType::space || option.type == ValueType::qualified;
  const std::vector<std::string> parts = has_parts ? parts_of(option, texts.back()) : texts;
  Json value = value_of(option, texts);
  if (option.type == ValueType::resets) {
    for (std::string key : value.get<std::vector<std::string>>()) {
      std::ranges::replace(key, '-', '_');
      add_to_body(key, nullptr, request);
    }
  } else if (option.key == "{}") {
    if (texts.back().empty()) throw UsageError(option.name + " is empty");
    std::string segments;
    for (const std::string& part : parts) segments += (segments.empty() ? "" : "/") + percent_encode(part);
    request.path.replace(request.path.find("{}"), 2, segments);
  } else if (option.key.starts_with('?')) {
    request.add_query(option.key.substr(1), value.is_string() ? texts.back() : value.dump());
  } else if (option.type == ValueType::qualified) {
    add_to_body("namespace", parts[0] + '/' + parts[1], request);
    add_to_body(option.key, parts[2], request);
  } else if (!option.key.empty()) {
    add_to_body(option.key, std::move(value), request);
  }
}

}  // namespace

void ApiRequest::add_query(std::string_view key, std::string_view value) {
  query += fmt::format("{}{}={}", query.empty() ? '?' : '&', key, percent_encode(value));
}

ApiRequest request_of(const Arguments& arguments) {
  const Command& command = *arguments.command;
  const std::vector<std::string> route = split(command.route, ' ', 3);
  ApiRequest request{route.at(0), route.at(1)};
  if (route.size() == 3) request.body = Json::parse(route[2]);
  for (const Option& option : command.options) {
    const auto given = arguments.values.find(option.name);
    if (given != arguments.values.end()) add_option(option, given->second, request);
  }
  if (request.method == "PATCH" && request.body.empty()) {
    throw UsageError(
        fmt::format("there is nothing to change; see `tenantry {} --help` for the keys", command.path));
  }
  return request;
}

}  // namespace tenantry
