#include "tenancy/policy.h"

#include <algorithm>

namespace tenantry {

std::vector<std::string> logins_of(const Client& client, const PolicySpec& spec) {
  std::vector<std::string> logins{client.login()};
  if (client.vertical == spec.default_vertical && client.tenant == spec.default_tenant) {
    logins.push_back(client.name);
  }
  logins.insert(logins.end(), client.aliases.begin(), client.aliases.end());
  return logins;
}

Policy::Policy(PolicySpec spec)
    : spec_(std::move(spec)),
      folded_topics_(spec_, Kind::topic, Ownership::Reading::dots_folded),
      in_listing_(spec_.namespaces.size()) {
  for (const Kind kind : all_kinds) ownership_.emplace_back(spec_, kind, Ownership::Reading::exact);
  for (const Client& client : spec_.clients) {
    for (std::string& login : logins_of(client, spec_)) clients_.emplace(std::move(login), &client);
  }
  for (const Namespace& space : spec_.namespaces) {
    namespaces_.emplace(space.id(), &space);
    by_tenant_[space.tenant].push_back(&space);
    if (space.active && space.everyone.any()) open_.push_back(&space);
    longest_prefix_ = std::max(longest_prefix_, space.prefix.size() + space.app_id.size() + 1);
    for (const auto& [local_name, cluster_name] : space.pins) {
      longest_prefix_ =
          std::max(longest_prefix_, cluster_name.size() - std::min(cluster_name.size(), local_name.size()));
    }
  }
  for (const NamespacePattern& pattern : spec_.listing) {
    for (const Namespace* space : active_namespaces(pattern)) in_listing_[index_of(*space)] = true;
  }
}

const Client* Policy::find_client(std::string_view login) const {
  const auto found = clients_.find(login);
  return found == clients_.end() ? nullptr : found->second;
}

const Namespace* Policy::find_namespace(std::string_view id) const {
  const auto found = namespaces_.find(id);
  return found == namespaces_.end() ? nullptr : found->second;
}

Owner Policy::owner_of(Kind kind, std::string_view cluster_name) const {
  return ownership_[static_cast<size_t>(kind)].owner_of(cluster_name);
}

bool Policy::clashes_beyond(const Namespace& space, std::string_view cluster_name) const {
  return folded_owner_of(cluster_name) != &space;
}

const Namespace* Policy::folded_owner_of(std::string_view cluster_name) const {
  return folded_topics_.owner_of(fold_dots(cluster_name)).space;
}

bool Policy::in_listing(const Namespace& space) const {
  return spec_.list_granted || in_listing_[index_of(space)];
}

std::vector<const Namespace*> Policy::active_namespaces(const NamespacePattern& pattern) const {
  std::vector<const Namespace*> spaces;
  if (pattern.name) {
    if (const Namespace* space = find_namespace(pattern.tenant + '/' + *pattern.name))
      spaces.push_back(space);
  } else if (const auto tenant = by_tenant_.find(pattern.tenant); tenant != by_tenant_.end()) {
    spaces = tenant->second;
  }
  std::erase_if(spaces, [](const Namespace* space) { return !space->active; });
  return spaces;
}

}  // namespace tenantry
