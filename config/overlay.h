// Live changes laid over the policy files. They have the files' keys, and pass the same checks.
#pragma once

#include <map>
#include <optional>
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
  std::map<Pair, std::string> tokens;             // by full login and id: verifier, expires
  std::optional<std::string> listing;             // stands in for `[listing]`
};

struct Composition {
  PolicySpec spec;
  /// One line for each fault. What has one is left out of the spec, which is always fit to use.
  std::vector<Fault> faults;
  /// One line for each live object that a file has come to declare. The file's is used.
  std::vector<std::string> warnings;
};

/// Reads no file and no environment variable, whatever the overlay says.
Composition compose(const Config& files, const Overlay& overlay);

}  // namespace tenantry
