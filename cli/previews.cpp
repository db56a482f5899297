// Commands that show what a change would do, or has done: to the policy, a tenant, a topic or a group.
#include <fmt/core.h>

#include <iostream>

#include "cli/output.h"

namespace tenantry {
namespace {

void print_section(std::string_view title, const Json& items, const Columns& columns) {
  if (items.empty()) return;
  std::cout << title << ":\n";
  if (columns.empty()) {
    for (const Json& line : items) std::cout << "  " << for_terminal(cell_of(line)) << '\n';
  } else {
    print_items(items, columns, "  ");
  }
  std::cout << '\n';
}

Json lines_for_changes(const Json& changes) {
  Json lines = Json::array();
  for (const Json& change : changes) {
    const std::string name = change.at("name").get<std::string>();
    lines.push_back(fmt::format("{}{}{} is {}", cell_of(change.at("kind")), name.empty() ? "" : " ", name,
                                cell_of(change.at("change"))));
    for (const Json& key : change.at("keys")) {
      const std::string from = change.at("change") == "added" ? "" : cell_of(key.at("from")) + " -> ";
      lines.push_back(fmt::format("    {}: {}{}", cell_of(key.at("key")), from, cell_of(key.at("to"))));
    }
  }
  return lines;
}

void print_plan(const Json& plan) {
  print_section("Changes", lines_for_changes(plan.at("changes")), {});
  print_section("Access", plan.at("access"), {"login", "target", "gains", "loses"});
  print_section("Names that change owner", plan.at("names"), {"kind", "cluster_name", "from", "to"});
  print_section("Connections that would close", plan.at("disconnected"), {"login", "active", "reason"});
  print_section("Warnings", plan.at("warnings"), {});
  print_section("Refused", plan.at("refused"), {});
  const bool is_idle =
      plan.at("changes").empty() && plan.at("access").empty() && plan.at("disconnected").empty();
  std::cout << (!plan.at("refused").empty() ? "The proxy would refuse these files.\n"
                : is_idle                   ? "Nothing would change.\n"
                                            : "The proxy would accept these files.\n");
}

void print_tenant(const Json& tenant) {
  std::vector<Row> rows;
  for (const auto& item : tenant.items()) {
    const Json& value = item.value();
    if (!value.is_array() || value.empty() || !value.front().is_string()) {
      for (Row& row : rows_of(item.key(), value)) rows.push_back(std::move(row));
      continue;
    }
    for (const Json& line : value) rows.push_back({&line == &value.front() ? item.key() : "", cell_of(line)});
  }
  print_table(rows);
}

void print_settings(const Json& reply) {
  for (const Json& cluster : reply.at("clusters")) {
    std::cout << "cluster " << for_terminal(cell_of(cluster.at("cluster"))) << '\n';
    Json settings = cluster.at("settings");
    for (Json& setting : settings)
      setting["bound"] = reply.at("bounds").value(setting.at("name").get<std::string>(), Json());
    if (settings.empty()) std::cout << (cluster.at("error").is_null() ? "  not here\n" : "  no answer\n");
    if (!settings.empty()) print_items(settings, {"name", "value", "source", "bound"}, "  ");
  }
}

}  // namespace

Exit run_plan(const Arguments& arguments) {
  const std::string file = arguments.find("--config", "TENANTRY_CONFIG").value_or("");
  if (file.empty()) throw UsageError("--config is required, unless TENANTRY_CONFIG names the policy file");
  std::vector<SentFile> files;
  const LoadResult loaded = load_without_secrets(file, files);
  for (const std::string& fault : loaded.faults) std::cerr << fault + '\n';
  if (!loaded.faults.empty()) return Exit::bad_input;
  for (const std::string& warning : loaded.warnings) std::cerr << "warning: " + warning + '\n';

  ApiRequest request = request_of(arguments);
  for (SentFile& text : files)
    request.body["files"].push_back({{"name", text.name}, {"toml", std::move(text.toml)}});
  const Json plan = ask_server(arguments, request);
  (arguments.has("--json") ? print_json : print_plan)(plan);
  return plan.at("refused").empty() ? Exit::done : Exit::failed;
}

Exit run_tenant(const Arguments& arguments) {
  show(arguments, print_tenant);
  return Exit::done;
}

Exit run_topic_settings(const Arguments& arguments) {
  return report_silent_clusters(show(arguments, print_settings));
}

Exit run_topic_set(const Arguments& arguments) {
  show(arguments, [](const Json& reply) {
    Json changes = reply.at("changes");
    for (Json& change : changes) {
      if (change.at("to").is_null()) change["to"] = "(the default)";
    }
    print_items(changes, {"cluster", "name", "from", "to"});
  });
  return Exit::done;
}

Exit run_group_reset(const Arguments& arguments) {
  show(arguments, [](const Json& reply) {
    print_items(reply.at("offsets"), {"cluster", "topic", "partition", "from", "to", "lag", "note"});
  });
  return Exit::done;
}

}  // namespace tenantry
