#include "tenancy/policy.h"

#include <algorithm>
#include <atomic>

#include "tenancy/name_syntax.h"
#include "tenancy/policy_diff.h"
#include "tenancy/policy_index.h"

namespace tenantry {
namespace {

uint64_t next_serial() {
  static std::atomic<uint64_t> last;
  return ++last;
}

/// All but the aliases, which need every other namespace's index.
std::shared_ptr<NamespaceIndex> make_index(const Namespace& space) {
  auto index = std::make_shared<NamespaceIndex>();
  for (const Kind kind : all_kinds) {
    for (const NamePattern& pattern : space.adopted(kind))
      index->adopted.at(static_cast<size_t>(kind)).add(pattern, true);
  }
  for (const NamePattern& pattern : space.local_names) index->local_names.add(pattern, true);
  for (const Ontology& ontology : space.ontologies) {
    if (!ontology.is_relayed()) continue;
    index->written_by_relay.add({ontology.notification_topic}, true);
    index->written_by_relay.add({ontology.error_topic}, true);
  }
  return index;
}

bool is_plain(const Namespace& space) {
  return std::ranges::all_of(all_kinds, [&](Kind kind) { return space.adopted(kind).empty(); }) &&
         space.local_names.empty() && space.ontologies.empty() && space.topic_aliases.empty();
}

}  // namespace

std::vector<std::string> logins_of(const Client& client, const PolicySpec& spec) {
  std::vector<std::string> logins{client.login()};
  if (client.vertical == spec.default_vertical && client.tenant == spec.default_tenant) {
    logins.push_back(client.name);
  }
  logins.insert(logins.end(), client.aliases.begin(), client.aliases.end());
  return logins;
}

ClusterName cluster_name_of(const Namespace& space, std::string_view local_name) {
  if (const auto pin = space.pins.find(local_name); pin != space.pins.end()) return ClusterName(pin->second);
  if (space.index->adopted.at(static_cast<size_t>(Kind::topic)).of(local_name))
    return ClusterName(local_name);
  std::string name;
  name.reserve(space.prefix.size() + local_name.size());
  name += space.prefix;
  if (!space.app_id.empty() && local_name.find('.') == std::string_view::npos) name += space.app_id + '.';
  return ClusterName(std::move(name += local_name));
}

Policy::Policy(PolicySpec spec)
    : spec_(std::move(spec)),
      serial_(next_serial()),
      folded_topics_(spec_, Kind::topic, Ownership::Reading::dots_folded),
      in_listing_(spec_.namespaces.size()) {
  for (const Kind kind : all_kinds) ownership_.emplace_back(spec_, kind, Ownership::Reading::exact);
  index_namespaces();
  index_clients();
  for (const NamespacePattern& pattern : spec_.listing) {
    for (const Namespace* space : active_namespaces(pattern)) in_listing_[index_of(*space)] = true;
  }
  for (const Namespace& space : spec_.namespaces) {
    if (space.active && space.everyone.any() && in_listing(space)) listed_for_everyone_.push_back(&space);
  }
}

Policy::~Policy() = default;

void Policy::index_namespaces() {
  const auto allow_for = [&](std::string_view local_name, std::string_view cluster_name) {
    longest_prefix_ =
        std::max(longest_prefix_, cluster_name.size() - std::min(cluster_name.size(), local_name.size()));
  };
  const auto plain = std::make_shared<NamespaceIndex>();
  std::vector<std::shared_ptr<NamespaceIndex>> indexes;
  indexes.reserve(spec_.namespaces.size());
  for (Namespace& space : spec_.namespaces) {
    space.index = indexes.emplace_back(is_plain(space) ? plain : make_index(space));
    namespaces_.emplace(space.id(), &space);
    by_qualifier_.emplace(space.default_prefix(), &space);
    if (space.active) active_by_tenant_[space.tenant].push_back(&space);
    longest_prefix_ = std::max(longest_prefix_, space.prefix.size() + space.app_id.size() + 1);
    for (const auto& [local_name, cluster_name] : space.pins) allow_for(local_name, cluster_name);
  }
  for (const Namespace& space : spec_.namespaces) {
    for (const auto& [alias, target] : space.topic_aliases) {
      const Namespace* holder = find_namespace(target.space);
      if (holder == nullptr) continue;
      const ClusterName cluster_name = cluster_name_of(*holder, target.local_name);
      if (!is_valid_topic(cluster_name.text()) || owner_of(Kind::topic, cluster_name).space != holder)
        continue;
      allow_for(alias, cluster_name.text());
      indexes[index_of(space)]->aliases.emplace(cluster_name.text(), alias);
    }
  }
}

void Policy::index_clients() {
  for (const Namespace& space : spec_.namespaces) {
    if (space.active) of_everyone_ |= space.everyone;
  }
  client_indexes_.reserve(spec_.clients.size());
  for (const Client& client : spec_.clients) {
    for (std::string& login : logins_of(client, spec_)) clients_.emplace(std::move(login), &client);
    client_indexes_.push_back(make_index_for(client));
  }
}

ClientIndex Policy::make_index_for(const Client& client) const {
  ClientIndex index{GrantIndex(client.grants), find_namespace(client.home), of_everyone_};
  if (index.home != nullptr && index.home->active) index.anywhere |= client.rights;
  for (const Grant& grant : client.grants) {
    if (!index.anywhere.covers(grant.rights) && !active_namespaces(grant.spaces).empty())
      index.anywhere |= grant.rights;
  }
  for (const Token& token : client.tokens) index.tokens.emplace(token.digest(), &token);
  return index;
}

const ClientIndex& Policy::index_for(const Client& client) const {
  return client_indexes_.at(index_of(client));
}

const Token* Policy::find_token(const Client& client, const TokenDigest& digest) const {
  const std::map<TokenDigest, const Token*>& tokens = index_for(client).tokens;
  const auto found = tokens.find(digest);
  return found == tokens.end() ? nullptr : found->second;
}

const Client* Policy::find_client(std::string_view login) const {
  const auto found = clients_.find(login);
  return found == clients_.end() ? nullptr : found->second;
}

const Namespace* Policy::find_namespace(std::string_view id) const {
  const auto found = namespaces_.find(id);
  return found == namespaces_.end() ? nullptr : found->second;
}

Owner Policy::owner_of(Kind kind, ClusterNameView cluster_name) const {
  return ownership_[static_cast<size_t>(kind)].owner_of(cluster_name);
}

bool Policy::clashes_beyond(const Namespace& space, ClusterNameView cluster_name) const {
  return folded_owner_of(cluster_name) != &space;
}

const Namespace* Policy::folded_owner_of(ClusterNameView cluster_name) const {
  return folded_topics_.owner_of(ClusterNameView(fold_dots(cluster_name.text()))).space;
}

bool Policy::in_listing(const Namespace& space) const {
  return spec_.list_granted || in_listing_[index_of(space)];
}

std::vector<const Namespace*> Policy::topic_claimants(std::string_view text) const {
  return ownership_[static_cast<size_t>(Kind::topic)].claimants(text);
}

std::span<const Namespace* const> Policy::active_namespaces(const NamespacePattern& pattern) const {
  if (pattern.name) {
    const auto space = namespaces_.find(pattern.written());
    if (space == namespaces_.end() || !space->second->active) return {};
    return {&space->second, 1};
  }
  const auto tenant = active_by_tenant_.find(pattern.tenant);
  if (tenant == active_by_tenant_.end()) return {};
  return tenant->second;
}

std::vector<const Namespace*> Policy::namespaces_spelled_from(std::string_view text) const {
  if (const size_t second_dot = text.find('.', text.find('.') + 1); second_dot != std::string_view::npos)
    text = text.substr(0, second_dot + 1);
  std::vector<const Namespace*> spaces;
  for (auto next = by_qualifier_.lower_bound(text);
       next != by_qualifier_.end() && next->first.starts_with(text); ++next)
    spaces.push_back(next->second);
  return spaces;
}

std::shared_ptr<const PolicyDiff> Policy::diff_from(const Policy& before) const {
  const std::lock_guard lock(diffs_mutex_);
  if (const auto known = diffs_.find(before.serial_); known != diffs_.end()) return known->second;
  // Workers follow policies at their own pace, so a few earlier ones can be in use at once.
  constexpr size_t most_kept = 4;
  if (diffs_.size() >= most_kept) diffs_.erase(diffs_.begin());
  return diffs_.emplace(before.serial_, std::make_shared<const PolicyDiff>(before, *this)).first->second;
}

}  // namespace tenantry
