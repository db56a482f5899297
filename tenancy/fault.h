// A message for operators, with whom it is about. A tenant's operators read only what is about their own.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

/// The tenants whose names or objects a message tells of. The empty name stands for the platform.
using Tenants = std::set<std::string>;

inline Tenants the_platform() {
  return {std::string()};
}
/// For a message about a request alone, or about a limit that is the same for all.
inline Tenants no_tenant() {
  return {};
}
/// Takes a tenant, a namespace's id, or any path that starts with one.
inline std::string tenant_in(std::string_view path) {
  return std::string(path.substr(0, path.find('/')));
}

/// `tenant` is the operator's, and empty for one of the platform.
inline bool may_read(std::string_view tenant, const Tenants& about) {
  return tenant.empty() || std::ranges::all_of(about, [&](const std::string& one) { return one == tenant; });
}

struct Fault {
  std::string message;
  Tenants about = the_platform();

  bool operator==(const Fault&) const = default;
};

/// The first few, and how many more there are.
inline std::string some_of(const std::vector<std::string>& texts, std::string_view separator = ", ") {
  constexpr size_t most_shown = 20;
  std::string joined;
  for (size_t index = 0; index < texts.size() && index < most_shown; ++index) {
    joined.append(index > 0 ? separator : "").append(texts[index]);
  }
  if (texts.size() > most_shown) joined += " and " + std::to_string(texts.size() - most_shown) + " more";
  return joined;
}

/// Those whose message is not among the known ones.
inline std::vector<Fault> added_faults(std::vector<Fault> faults, const std::vector<Fault>& known) {
  std::set<std::string_view> messages;
  for (const Fault& fault : known) messages.insert(fault.message);
  std::erase_if(faults, [&](const Fault& fault) { return messages.contains(fault.message); });
  return faults;
}

}  // namespace tenantry
