#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cluster/admin/list_names.h"
#include "config/sidecar.h"
#include "schemas/http_registry.h"
#include "tenancy/name_syntax.h"
#include "tenancy/principal.h"

namespace tenantry {
namespace {

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Ids may hold any text, so one that could break a row is quoted.
std::string cell_of(const std::string& name) {
  return is_valid_topic(name) ? name : printable(name);
}

/// The owner's name for it, or nothing if an adopted name has taken that.
std::optional<std::string> find_local_name(Kind kind, const Owner& owner, const std::string& name) {
  if (kind == Kind::topic)
    return is_hidden(owner, ClusterNameView(name))
               ? std::nullopt
               : std::optional(local_name_of(owner, ClusterNameView(name)));
  if (kind == Kind::subject) {
    const std::string subject = local_subject_of(owner, ClusterNameView(name));
    return cluster_subject_of(*owner.space, subject) == name ? std::optional(subject) : std::nullopt;
  }
  if (owner.adopted) return name;
  std::string local_name = name.substr(owner.space->prefix.size());
  const auto takes_it = [&](const NamePattern& pattern) { return pattern.matches(local_name); };
  if (std::ranges::any_of(owner.space->adopted(kind), takes_it)) return std::nullopt;
  return local_name;
}

void print_owners(const Policy& policy, const ExistingNames& existing) {
  constexpr std::array<const char*, all_kinds.size()> kinds{"topic", "group", "transactional-id", "subject"};
  std::vector<Row> rows{{"KIND", "CLUSTER NAME", "OWNER", "LOCAL NAME"}};
  for (const Kind kind : all_kinds) {
    const std::string kind_name = kinds.at(static_cast<size_t>(kind));
    for (const std::string& name : existing.of(kind)) {
      const Owner owner = policy.owner_of(kind, ClusterNameView(name));
      if (owner.space == nullptr) {
        rows.push_back({kind_name, cell_of(name), "nobody", "-"});
        continue;
      }
      const std::optional<std::string> local_name = find_local_name(kind, owner, name);
      rows.push_back(
          {kind_name, cell_of(name), owner.space->id(), local_name ? cell_of(*local_name) : "(hidden)"});
      if (local_name) continue;
      std::cerr << fmt::format(
          "warning: {} {} is hidden: in namespace {} its local name is not valid or means "
          "an adopted one; adopt it by its cluster name to reach it\n",
          kind_name, printable(name), owner.space->id());
    }
  }
  print_table(rows);
}

Exit survey_clusters(const Config& config) {
  start_log("error");
  Exit status = Exit::done;
  for (const ClusterConfig& cluster : config.clusters) {
    try {
      const ExistingNames existing = survey_cluster(cluster);
      std::cout << "\ncluster " << cell_of(cluster.name) << '\n';
      print_owners(*config.policy, existing);
    } catch (const std::runtime_error& error) {
      std::cerr << fmt::format("tenantry: cannot survey cluster {}: {}\n", printable(cluster.name),
                               error.what());
      status = Exit::failed;
    }
  }
  if (!config.schema_registry) return status;
  try {
    ExistingNames existing;
    existing.names.at(static_cast<size_t>(Kind::subject)) = schemas::survey_subjects(*config.schema_registry);
    std::cout << "\nschema registry\n";
    print_owners(*config.policy, existing);
    return status;
  } catch (const std::runtime_error& error) {
    std::cerr << fmt::format("tenantry: {}\n", error.what());
    return Exit::failed;
  }
}

}  // namespace

std::filesystem::path find_policy(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.find("--config", "TENANTRY_CONFIG");
  if (file && file->empty()) throw UsageError("--config is empty; give it the policy file");
  if (!file && !environment_variable("TENANTRY_BOOTSTRAP") && !environment_variable("TENANTRY_CLIENT")) {
    throw UsageError(
        "--config is required, unless TENANTRY_CONFIG names the policy file, "
        "or TENANTRY_BOOTSTRAP and TENANTRY_CLIENT describe a sidecar");
  }
  return file.value_or("");
}

LoadResult load_policy(const std::filesystem::path& file) {
  return file.empty() ? load_sidecar() : load_config(file);
}

LoadResult load_or_print_faults(const std::filesystem::path& file) {
  LoadResult loaded = load_policy(file);
  for (const std::string& fault : loaded.faults) std::cerr << fault + '\n';
  return loaded;
}

Exit run_check(const Arguments& arguments) {
  const std::filesystem::path file = find_policy(arguments);
  const LoadResult loaded = load_or_print_faults(file);
  if (!loaded.config) return Exit::bad_input;
  for (const std::string& warning : loaded.warnings) std::cerr << "warning: " + warning + '\n';
  const Config& config = *loaded.config;
  const Policy& policy = *config.policy;
  std::cout << fmt::format(
      "{} is valid: {}, {}, {}, {}\n", file.empty() ? "the environment" : file.string(),
      count_of(config.clusters.size(), "cluster"), count_of(config.listeners.size(), "listener"),
      count_of(policy.spec().namespaces.size(), "namespace"), count_of(policy.client_count(), "client"));
  return arguments.has("--cluster") ? survey_clusters(config) : Exit::done;
}

}  // namespace tenantry
