// [cluster.*]: where Kafka is.
#include <fmt/core.h>

#include <algorithm>

#include "config/sections/address.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"

namespace tenantry {
namespace {

std::vector<HostPort> read_bootstrap(const Setting& cluster) {
  const Setting list = cluster.require("bootstrap", R"(["kafka-1:9092"])");
  if (list && list.items().empty())
    list.fault("\"bootstrap\" is empty; give at least one broker as host:port");
  std::vector<HostPort> addresses;
  for (const Setting& item : list.items()) {
    for (const std::string& text : item.comma_separated()) {
      std::optional<HostPort> address = read_address(item, text, static_cast<bool>(cluster["tls"]));
      if (!address) continue;
      if (is_wildcard(address->host)) {
        item.fault(fmt::format("{} names no broker; give its host name or address", printable(text)));
      } else if (lower_case(text).starts_with("sasl_") && text.find("://") != std::string::npos &&
                 !cluster["sasl"]) {
        item.fault(
            fmt::format("{} asks for SASL, and this cluster has no \"sasl\"; add it, or drop the protocol",
                        printable(text)));
      }
      addresses.push_back(std::move(*address));
    }
  }
  return addresses;
}

std::vector<std::string_view> names_of(const std::vector<ClusterConfig>& clusters) {
  std::vector<std::string_view> names;
  names.reserve(clusters.size());
  for (const ClusterConfig& cluster : clusters) names.emplace_back(cluster.name);
  return names;
}

void expect_cluster(const Setting& field, const std::string& name,
                    const std::vector<std::string_view>& names) {
  if (std::ranges::find(names, name) != names.end()) return;
  Report& report = field.report();
  report.fault_of_absence(field.place(),
                          "unknown cluster " + printable(name) +
                              report.suggest(name, names, "the clusters are " + list_words(names)));
}

}  // namespace

std::vector<ClusterConfig> read_clusters(const Documents& documents) {
  std::vector<ClusterConfig> clusters;
  for (const Setting& table : documents.named("cluster")) {
    ClusterConfig& cluster = clusters.emplace_back(ClusterConfig{.name = table.key()});
    if (!table.is<Node::Table>()) {
      table.fault_in_key(
          fmt::format("a cluster needs a name; put {} under [cluster.main]", printable(table.key())));
      continue;
    }
    table.is_table_of("cluster " + printable(cluster.name),
                      {"bootstrap", "tls", "sasl", "connections_per_second"});
    cluster.bootstrap = read_bootstrap(table);
    cluster.tls = read_cluster_tls(table["tls"]);
    cluster.sasl = read_sasl(table["sasl"]);
    constexpr int64_t half_of_msk_limit = 50;
    const bool is_msk = cluster.sasl && cluster.sasl->mechanism == msk_iam_mechanism;
    cluster.connections_per_second =
        table["connections_per_second"].integer(0, INT32_MAX).value_or(is_msk ? half_of_msk_limit : 0);
  }
  if (clusters.empty()) {
    documents.report().fault_of_absence(
        documents.start(),
        R"(the policy has no cluster; add [cluster.main] with bootstrap = ["kafka-1:9092"])");
  }
  return clusters;
}

std::string read_cluster_name(const Setting& table, std::string_view whose,
                              const std::vector<ClusterConfig>& clusters) {
  const std::vector<std::string_view> names = names_of(clusters);
  if (names.empty()) return {};
  const Setting field = table["cluster"];
  if (!field && names.size() > 1) {
    table.fault(fmt::format(R"(there are several clusters; set {} "cluster" to one of {})", whose,
                            list_words(names)));
  }
  std::string name = field.text().value_or(clusters.front().name);
  expect_cluster(field, name, names);
  return name;
}

std::vector<std::string> read_cluster_names(const Setting& list, const std::vector<ClusterConfig>& clusters) {
  std::vector<std::string> chosen;
  if (!list || clusters.empty()) return chosen;
  const std::vector<std::string_view> names = names_of(clusters);
  if (list.items().empty())
    list.fault(fmt::format(R"("{}" is empty; give at least one of {})", list.key(), list_words(names)));
  for (const Setting& item : list.items()) {
    const std::optional<std::string> name = item.text();
    if (!name) continue;
    expect_cluster(item, *name, names);
    if (std::ranges::find(chosen, *name) == chosen.end()) chosen.push_back(*name);
  }
  // A faulty list must not also be reported as a missing one.
  if (chosen.empty()) chosen.push_back(clusters.front().name);
  return chosen;
}

}  // namespace tenantry
