// Live changes laid over the policy files. They have the files' keys, and pass the same checks.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/model/config.h"
#include "tenancy/fault.h"

namespace tenantry {

/// Every value is the text of a JSON object.
struct Overlay {
  using Pair = std::pair<std::string, std::string>;

  std::map<std::string, std::string> namespaces;  // by `tenant/ns`: its table, less `ontology`
  std::map<std::string, std::string> ontologies;  // by `tenant/ns/name`: input, notification, schema_json
  std::map<std::string, std::string> clients;     // by full login: its table, less `tokens` and `grants`
  std::map<Pair, std::string> grants;             // by full login and target: actions
  std::map<Pair, std::string> tokens;             // by full login and id: verifier, expires, label
  std::optional<std::string> listing;             // stands in for `[listing]`
  std::optional<std::string> defaults;            // lies over the limits in `[defaults]`, member by member
  std::map<std::string, std::string> tenants;     // by name: its table
};

struct Composition {
  PolicySpec spec;
  /// One line for each fault. What has one is left out of the spec, which is always fit to use.
  std::vector<Fault> faults;
  /// One line for each live object that a file has come to declare. The file's is used.
  std::vector<std::string> warnings;
  /// The logins whose client, grants or tokens have a fault or a warning.
  std::set<std::string> logins_with_findings;
};

/// Reads no file and no environment variable, whatever the overlay says.
Composition compose(const Config& files, const Overlay& overlay);

/// One client as `compose` would make it, at the cost of that client alone. `own` holds its live objects and
/// no others, and `running` has the namespaces and the other clients. Gives nothing if there is a fault or a
/// warning, or if the client needs a new home; only `compose` can judge those.
std::optional<Client> compose_client(const Config& files, const Policy& running, const std::string& login,
                                     const Overlay& own);

}  // namespace tenantry
