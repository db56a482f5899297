// Builds a policy in a few lines, and asks it questions whose answers are short text.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/principal.h"

namespace tenantry {

inline constexpr Rights produce{Action::produce};
inline constexpr Rights consume{Action::consume};
inline constexpr Rights manage{Action::manage};

inline constexpr const char* invalid = "INVALID_TOPIC_EXCEPTION";
inline constexpr const char* denied = "TOPIC_AUTHORIZATION_FAILED";
inline constexpr const char* group_denied = "GROUP_AUTHORIZATION_FAILED";
inline constexpr const char* transaction_denied = "TRANSACTIONAL_ID_AUTHORIZATION_FAILED";

inline NamePattern name_pattern(const std::string& text) {
  return text.ends_with('*') ? NamePattern{text.substr(0, text.size() - 1), true} : NamePattern{text};
}

inline NamespacePattern space_pattern(const std::string& text) {
  const size_t slash = text.find('/');
  if (text.ends_with('*')) return {text.substr(0, slash)};
  return {text.substr(0, slash), text.substr(slash + 1)};
}

/// One client, at home in acme/prod, and whatever namespaces a test mentions.
struct SamplePolicy {
  SamplePolicy() {
    spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "acme", .home = "acme/prod"});
    home();
  }

  Client& client() { return spec.clients.front(); }
  Namespace& home() { return space(client().home); }

  Namespace& space(const std::string& id) {
    for (Namespace& known : spec.namespaces) {
      if (known.id() == id) return known;
    }
    const auto [tenant, name] = space_pattern(id);
    return spec.namespaces.emplace_back(Namespace{tenant, *name, tenant + '.' + *name + '.'});
  }

  void adopt(const std::string& id, Kind kind, const std::string& names) {
    space(id).adopt.at(static_cast<size_t>(kind)).push_back(name_pattern(names));
  }

  void grant(const std::string& spaces, Rights rights, const std::string& topics = "") {
    if (!spaces.ends_with('*')) space(spaces);
    client().grants.push_back(
        {space_pattern(spaces), topics.empty() ? std::nullopt : std::optional(name_pattern(topics)), rights});
  }

  Principal principal() const {
    const auto policy = std::make_shared<const Policy>(spec);
    return {policy, policy->clients().front()};
  }

  /// The cluster name, or the error.
  std::string topic(std::string_view written, Operation operation = Operation::describe) const {
    const OrRefusal<Topic> result = principal().resolve_topic(ClientNameView(written), operation);
    const Topic* found = std::get_if<Topic>(&result);
    return found != nullptr ? found->cluster_name.text() : name_of(std::get<Refusal>(result).code);
  }

  /// The cluster name, or the error.
  std::string id(Kind kind, std::string_view written, Operation operation = Operation::describe) const {
    const OrRefusal<ClusterName> result = principal().resolve_id(kind, ClientNameView(written), operation);
    const ClusterName* found = std::get_if<ClusterName>(&result);
    return found != nullptr ? found->text() : name_of(std::get<Refusal>(result).code);
  }

  /// The registry's name, or the error.
  std::string subject(std::string_view written, Operation operation = Operation::any) const {
    const Principal user = principal();
    const OrRefusal<ClusterName> result = user.locate_subject(ClientNameView(written));
    const ClusterName* found = std::get_if<ClusterName>(&result);
    const std::optional<Refusal> refusal =
        found != nullptr ? user.check_subject(*found, operation) : std::get<Refusal>(result);
    return refusal ? name_of(refusal->code) : found->text();
  }

  std::string owner(std::string_view cluster_name, Kind kind = Kind::topic) const {
    const Policy policy(spec);
    const Namespace* found = policy.owner_of(kind, ClusterNameView(cluster_name)).space;
    return found == nullptr ? "nobody" : found->id();
  }

  /// What the client's listing shows of a cluster that has these topics.
  std::vector<std::string> listing(const std::vector<std::string>& existing) const {
    const Principal lister = principal();
    std::vector<std::string> names;
    for (const std::string& name : existing) {
      const std::optional<Topic> found = lister.find_topic(ClusterNameView(name));
      if (found && lister.lists(*found)) names.push_back(lister.listed_name_of(*found).text());
    }
    return names;
  }

  PolicySpec spec;
};

}  // namespace tenantry
