#include "cli/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <iostream>

#include "base/units.h"

namespace tenantry {
namespace {

/// Of a limit or a throttle.
std::string amount_in(const Json& item) {
  const std::string name = item.at("key").get<std::string>();
  const auto value = item.at("value").get<int64_t>();
  const QuotaKey* key = find_quota_key(name);
  const bool has_unit =
      key != nullptr && key->has(QuotaKey::size) && format_size(value) != std::to_string(value);
  return fmt::format("{}={}{}", name, value, has_unit ? " (" + format_size(value) + ')' : "");
}

std::string limit_line(const Json& limit) {
  return fmt::format("{} on {} {}, from the {}{}", amount_in(limit), cell_of(limit.at("scope")),
                     cell_of(limit.at("target")), cell_of(limit.at("source")),
                     limit.at("binds") == true ? "; binds" : "");
}

std::string restriction_line(const Json& one) {
  const auto part = [&](const char* lead, const char* key) {
    return one.at(key).is_null() ? std::string() : lead + cell_of(one.at(key));
  };
  return fmt::format("{} is {} by the {}{}{}", cell_of(one.at("target")),
                     one.at("key").is_null() ? "suspended" : "throttled to " + amount_in(one),
                     cell_of(one.at("by")), part(" until ", "until"), part(": ", "reason"));
}

std::string source_line(const Json& source) {
  if (source.at("kind") == "acl") return "ACL " + cell_of(source.at("detail"));
  return fmt::format("{} {}: {}", cell_of(source.at("kind")), cell_of(source.at("target")),
                     cell_of(source.at("actions")));
}

}  // namespace

void print_json(const Json& json) {
  std::cout << json.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
}

std::string cell_of(const Json& value) {
  if (value.is_string())
    return value.get_ref<const std::string&>().empty() ? R"("")" : value.get<std::string>();
  if (value.is_primitive() && !value.is_null()) return value.dump();
  std::string cell;
  for (const auto& item : value.items()) {
    if (item.value().empty()) continue;
    if (!cell.empty()) cell += value.is_object() ? "  " : ", ";
    const std::string inner = cell_of(item.value());
    if (value.is_object()) cell += item.key() + '=';
    cell += item.value().is_object() ? '{' + inner + '}' : inner;
  }
  return cell.empty() ? "-" : cell;
}

std::vector<Row> rows_of(const std::string& key, const Json& value) {
  const auto line_for = key == "limits"                        ? limit_line
                        : key == "restrictions"                ? restriction_line
                        : key == "sources" || key == "kept_by" ? source_line
                                                               : nullptr;
  if (line_for == nullptr || value.empty()) return {Row{key, cell_of(value)}};
  std::vector<Row> rows;
  for (const Json& item : value) rows.push_back({rows.empty() ? key : "", line_for(item)});
  return rows;
}

void print_object(const Json& object) {
  std::vector<Row> rows;
  for (const auto& item : object.items()) {
    for (Row& row : rows_of(item.key(), item.value())) rows.push_back(std::move(row));
  }
  print_table(rows);
}

void print_items(const Json& items, const Columns& keys, std::string_view indent) {
  std::vector<Row> rows(1);
  for (const std::string& key : keys) {
    std::string heading = key.substr(key.rfind('/') + 1);
    std::ranges::replace(heading, '_', ' ');
    boost::to_upper(heading);
    rows.front().push_back(std::move(heading));
  }
  std::vector<Json::json_pointer> pointers;
  for (const std::string& key : keys) pointers.emplace_back('/' + key);
  for (const Json& item : items) {
    Row& row = rows.emplace_back(keys.size());
    for (size_t column = 0; column < keys.size(); ++column) {
      const Json::json_pointer& pointer = pointers[column];
      for (const Row& line :
           item.contains(pointer) ? rows_of(keys[column], item[pointer]) : std::vector<Row>{Row{"-"}})
        row[column] += (row[column].empty() ? "" : "; ") + line.back();
    }
  }
  print_table(rows, indent);
}

void print_error(std::string_view message) {
  std::cerr << "tenantry: " << for_terminal(message) << '\n';
}

Exit report_silent_clusters(const Json& reply) {
  Exit status = Exit::done;
  for (const Json& cluster : reply.at("clusters")) {
    if (cluster.at("error").is_null()) continue;
    print_error(fmt::format("cluster {}: {}", cell_of(cluster.at("cluster")), cell_of(cluster.at("error"))));
    status = Exit::failed;
  }
  return status;
}

Json show(const Arguments& arguments, void (*print)(const Json&)) {
  Json reply = ask_server(arguments, request_of(arguments));
  (arguments.has("--json") ? print_json : print)(reply);
  if (arguments.has("--dry-run")) print_error("this was a dry run, and nothing has changed");
  return reply;
}

}  // namespace tenantry
