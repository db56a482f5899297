// Shows the admin API's replies: as they are with --json, and else as tables.
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "cli/csv.h"
#include "cli/output.h"
#include "control/inspect/explain.h"

namespace tenantry {
namespace {

/// An answer that lacks a cluster is shown, and is a failure all the same.
Exit report_unreachable(const Json& reply) {
  const Json unreachable = reply.value("unreachable", Json::array());
  for (const Json& entry : unreachable) {
    print_error(fmt::format("cluster {} is unreachable: {}", cell_of(entry.at("cluster")),
                            cell_of(entry.at("reason"))));
  }
  return unreachable.empty() ? Exit::done : Exit::failed;
}

/// What a change has brought about that its caller may not expect.
void report_consequences(const Arguments& arguments, const Json& reply) {
  if (const Json pending = reply.value("pending", Json::array()); !pending.empty())
    print_error("a rescan will finish this on the clusters that are down: " + cell_of(pending));
  if (reply.contains("made_home") && arguments.has("--home"))
    print_error(fmt::format("there was no namespace {}, so it has been made", cell_of(reply.at("home"))));
  if (reply.contains("ontology") && reply.contains("pending")) {
    print_error(
        fmt::format("ontology {} makes this topic again, empty, within seconds; delete the ontology first to "
                    "be rid of it",
                    cell_of(reply.at("ontology"))));
  }
  if (reply.contains("all_replicas")) {
    for (const Json& warning : reply.at("warnings")) print_error(cell_of(warning));
  }
  if (reply.contains("kept_by")) print_error("the client keeps rights there by other means; see kept_by");
}

/// Of `topic access`.
void report_other_users(const Json& page) {
  if (const int others = page.value("other_clients", 0); others > 0)
    print_error(fmt::format("clients of other tenants are left out: {}", others));
  if (const Json guests = page.value("shared_with", Json()); !guests.empty())
    print_error("ACLs share it with " + cell_of(guests));
  if (page.value("by_rule", false)) print_error("clients that an OAuth rule lets in cannot be listed");
}

void report_coverage(const Json& reply) {
  if (!reply.value("all_replicas", true))
    print_error("this is one replica's use; that of all needs [usage], and the demand topic within reach");
}

/// Adds those that a partition has only when something is amiss.
Columns columns_for(const Json& partitions, Columns columns) {
  for (const char* key : {"unknown", "lost", "stable_offset"}) {
    if (std::any_of(partitions.begin(), partitions.end(), [&](const Json& one) { return one.contains(key); }))
      columns.emplace_back(key);
  }
  return columns;
}

void print_group(const Json& group) {
  const Json& name = group.at("name").is_null() ? group.at("cluster_name") : group.at("name");
  const std::string lag = !group.contains("lag_is_partial") ? cell_of(group.at("lag"))
                          : group.at("lag").is_null()       ? "unknown"
                                                            : "at least " + cell_of(group.at("lag"));
  std::cout << for_terminal(fmt::format("  group {} of {}: {}, {}, lag {}", cell_of(name),
                                        cell_of(group.at("namespace")), cell_of(group.at("type")),
                                        cell_of(group.at("state")), lag))
            << '\n';
  if (!group.at("members").empty()) print_items(group.at("members"), {"id", "client_id", "topics"}, "    ");
  if (!group.at("offsets").empty())
    print_items(group.at("offsets"),
                columns_for(group.at("offsets"), {"topic", "partition", "committed", "end_offset", "lag"}),
                "    ");
}

/// Of a topic or of a group.
void print_inspection(const Json& reply) {
  std::cout << for_terminal(fmt::format("{} in {} is {}", cell_of(reply.at("name")),
                                        cell_of(reply.at("namespace")), cell_of(reply.at("cluster_name"))))
            << '\n';
  for (const Json& cluster : reply.at("clusters")) {
    std::cout << "\ncluster " << for_terminal(cell_of(cluster.at("cluster"))) << '\n';
    if (!cluster.at("error").is_null()) {
      std::cout << "  no answer\n";
    } else if (!cluster.value("group", Json()).is_null()) {
      print_group(cluster.at("group"));
    } else if (!cluster.value("exists", false)) {
      std::cout << "  not here\n";
    } else {
      const Json& partitions = cluster.at("partitions");
      print_items(partitions, columns_for(partitions, {"partition", "leader", "first_offset", "end_offset"}),
                  "  ");
      for (const Json& group : cluster.at("groups")) print_group(group);
      if (const int others = cluster.value("other_groups", 0); others > 0)
        std::cout << fmt::format("  groups of other tenants: {}\n", others);
    }
  }
  for (const Json& quota : reply.value("held_by", Json::array())) {
    std::cout << for_terminal(fmt::format("{} is being held to {}={}", cell_of(quota.at("target")),
                                          cell_of(quota.at("key")), cell_of(quota.at("value"))))
              << '\n';
  }
}

constexpr const char* cut_mark = "... (cut short)";

std::string text_of_bytes(const Json& bytes) {
  if (bytes.is_null()) return "(null)";
  const std::string fault =
      bytes.contains("decode_error") ? " (not decoded: " + cell_of(bytes.at("decode_error")) + ')' : "";
  return (bytes.at("encoding") == "base64" ? "base64:" : "") + cell_of(bytes.at("data")) + fault;
}

void print_messages(const Json& reply) {
  std::vector<Row> rows{{"PARTITION", "OFFSET", "TIME", "KEY", "HEADERS", "VALUE"}};
  for (const Json& message : reply.at("messages")) {
    std::string headers;
    for (const Json& header : message.at("headers")) {
      headers += fmt::format("{}{}={}{}", headers.empty() ? "" : ", ", cell_of(header.at("name")),
                             text_of_bytes(header.at("value")), header.contains("cut") ? cut_mark : "");
    }
    const Json cut = message.value("cut", Json());
    const auto mark = [&](const char* part) {
      return std::count(cut.begin(), cut.end(), part) > 0 ? cut_mark : "";
    };
    headers += mark("headers");
    const int64_t time = message.at("time").is_null() ? -1 : message.at("time").get<int64_t>();
    rows.push_back({cell_of(message.at("partition")), cell_of(message.at("offset")),
                    time < 0 ? "-" : fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(time / 1000), time % 1000),
                    text_of_bytes(message.at("key")) + mark("key"), headers.empty() ? "-" : headers,
                    text_of_bytes(message.at("value")) + mark("value")});
  }
  print_table(rows);
  if (const Json open = reply.value("open_transactions", Json()); !open.empty())
    print_error("the latest messages cannot be read yet, since a transaction is open on partition " +
                cell_of(open));
  if (const Json& bound = reply.at("stopped_by"); !bound.is_null()) {
    print_error(fmt::format("there may be more: stopped by {} after reading {} messages", cell_of(bound),
                            cell_of(reply.at("scanned"))));
  }
}

/// The text of each subject's first version, which is the latest or the one that was asked for.
void print_schemas(const Json& reply) {
  if (reply.at("subjects").empty()) std::cout << "no schema\n";
  for (const Json& subject : reply.at("subjects")) {
    const Json& versions = subject.at("versions");
    std::cout << for_terminal(fmt::format("{} is {}: {} of {} versions", cell_of(subject.at("subject")),
                                          cell_of(subject.at("registry_name")), versions.size(),
                                          cell_of(subject.at("total"))))
              << '\n';
    print_items(versions, {"version", "id", "type", "references"}, "  ");
    std::istringstream text(versions.empty() ? "" : versions.front().at("schema").get<std::string>());
    std::cout << '\n';
    for (std::string line; std::getline(text, line);) std::cout << "  " << for_terminal(line) << '\n';
  }
}

void print_rescan(const Json& reply) {
  std::cout << fmt::format("saw {} topics in {} ms\n", reply.at("topics").get<int64_t>(),
                           reply.at("milliseconds").get<int64_t>());
  std::vector<Row> rows;
  for (const auto& item : reply.items()) {
    if (!item.value().is_object()) continue;
    const Json& names = item.value().at("names");
    const Json& count = item.value().at("count");
    Row& row = rows.emplace_back(Row{item.key(), cell_of(count)});
    if (!names.empty()) row.push_back(cell_of(names) + (count > names.size() ? ", ..." : ""));
  }
  print_table(rows);
}

void print_explanation(const Json& answer) {
  for (const auto& item : answer.items()) {
    for (const Row& row : rows_of(item.key(), item.value().is_null() ? Json("(not listed)") : item.value()))
      std::cout << fmt::format("{:14}{}\n", for_terminal(row[0]), for_terminal(row[1]));
  }
}

/// `if_any` is the status for a list that is not empty.
Exit list_all(const Arguments& arguments, Exit if_any) {
  ApiRequest first = request_of(arguments);
  first.add_query("limit", "1000");
  Json page = ask_server(arguments, first);
  Exit status = report_unreachable(page);
  Json items = std::move(page.at("items"));
  while (!page.at("next").is_null()) {
    ApiRequest request = first;
    request.add_query("after", page.at("next").get<std::string>());
    page = ask_server(arguments, request);
    if (status == Exit::done) status = report_unreachable(page);
    for (Json& item : page.at("items")) items.push_back(std::move(item));
  }
  if (arguments.has("--json")) {
    print_json(items);
  } else {
    print_items(items, arguments.command->columns);
  }
  report_other_users(page);
  report_coverage(page);
  return status == Exit::done && !items.empty() ? if_any : status;
}

}  // namespace

Exit run_request(const Arguments& arguments) {
  report_consequences(arguments, show(arguments, print_object));
  return Exit::done;
}

Exit run_list(const Arguments& arguments) {
  return list_all(arguments, Exit::done);
}

Exit run_drift(const Arguments& arguments) {
  return list_all(arguments, Exit::failed);
}

Exit run_top(const Arguments& arguments) {
  const Json reply = ask_server(arguments, request_of(arguments));
  const std::string by = reply.at("by").get<std::string>();
  Columns columns{by, "produce_bytes_per_second", "fetch_bytes_per_second"};
  if (by == "client") columns.insert(columns.begin() + 1, "namespace");
  if (by != "topic") columns.emplace_back("requests_per_second");
  if (arguments.has("--json")) {
    print_json(reply.at("items"));
  } else {
    print_items(reply.at("items"), columns);
  }
  report_coverage(reply);
  return Exit::done;
}

Exit run_failover_status(const Arguments& arguments) {
  Json items = ask_server(arguments, request_of(arguments)).at("items");
  if (arguments.has("--json")) {
    print_json(items);
  } else {
    for (Json& item : items) {
      for (Json& cluster : item.at("clusters")) {
        cluster = fmt::format("{} {} for {} s", cell_of(cluster.at("name")),
                              cluster.at("up") == true ? "up" : "down", cluster.at("seconds").dump());
      }
    }
    print_items(items, {"listener", "active", "choice", "switches", "clusters"});
  }
  const Json clusters = ask_server(arguments, {"GET", "/clusters"});
  for (const Json& cluster : clusters.at("items")) {
    if (const Json& state = cluster.at("state"); !state.is_null() && state.at("cached") == true)
      print_error(fmt::format("this replica's state comes from its cache, and is {} s old",
                              state.at("age_seconds").dump()));
  }
  return Exit::done;
}

Exit run_usage(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv")) throw UsageError("give --json or --csv, not both");
  const Json reply = ask_server(arguments, request_of(arguments));
  const std::string by = reply.at("by").get<std::string>();
  Columns columns{by, "produced_bytes", "fetched_bytes", "requests", "stored_byte_hours", "partition_hours"};
  if (by == "client") columns.emplace_back("namespace");
  if (arguments.has("--json")) {
    print_json(reply.at("items"));
  } else if (arguments.has("--csv")) {
    print_csv(reply.at("items"), columns);
  } else {
    print_items(reply.at("items"), columns);
  }
  if (reply.at("all_storage") == false)
    print_error("storage was unknown for some of this time, which is left out; see `tenantry doctor`");
  if (const Json& damaged = reply.at("damaged_records"); damaged != 0)
    print_error("damaged usage records were passed over, which the proxy's log names: " + damaged.dump());
  return Exit::done;
}

Exit run_client_set(const Arguments& arguments) {
  // Grants are objects of their own, since a file's client may have live ones.
  ApiRequest request = request_of(arguments);
  const Json grants = request.body.value("grants", Json::object());
  if (grants.is_null()) throw UsageError("grants have no default; remove each with `tenantry grant remove`");
  request.body.erase("grants");
  if (!request.body.empty()) report_consequences(arguments, ask_server(arguments, request));
  for (const auto& grant : grants.items()) {
    ask_server(arguments,
               {"PUT",
                "/grants",
                "",
                {{"login", arguments.text("LOGIN")}, {"target", grant.key()}, {"actions", grant.value()}}});
  }
  (arguments.has("--json") ? print_json : print_object)(ask_server(arguments, {"GET", request.path}));
  return Exit::done;
}

Exit run_rescan(const Arguments& arguments) {
  const Json reply = show(arguments, print_rescan);
  for (const Json& fault : reply.at("faults")) print_error(cell_of(fault));
  return report_unreachable(reply);
}

Exit run_inspect(const Arguments& arguments) {
  return report_silent_clusters(show(arguments, print_inspection));
}

Exit run_peek(const Arguments& arguments) {
  show(arguments, print_messages);
  return Exit::done;
}

Exit run_schemas(const Arguments& arguments) {
  show(arguments, print_schemas);
  return Exit::done;
}

Exit run_export(const Arguments& arguments) {
  show(arguments, [](const Json& reply) { std::cout << reply.at("toml").get<std::string>(); });
  return Exit::done;
}

Exit run_explain(const Arguments& arguments) {
  if (arguments.has("--config") && arguments.has("--server"))
    throw UsageError("give --config or --server, not both");
  Json answer;
  if (!arguments.has("--config") && arguments.find("--server", "TENANTRY_SERVER")) {
    answer = ask_server(arguments, request_of(arguments));
  } else {
    if (!arguments.find("--config", "TENANTRY_CONFIG"))
      throw UsageError("--config or --server is required; see --help");
    const LoadResult loaded = load_or_print_faults(find_policy(arguments));
    if (!loaded.config) return Exit::bad_input;
    answer = explain(loaded.config->policy, arguments.text("--as"), arguments.text("NAME"), {},
                     arguments.has("--subject") ? Kind::subject : Kind::topic);
  }
  (arguments.has("--json") ? print_json : print_explanation)(answer);
  return answer.contains("error") ? Exit::failed : Exit::done;
}

}  // namespace tenantry
