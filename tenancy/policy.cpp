#include "tenancy/policy.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "tenancy/limit_layers.h"
#include "tenancy/name_syntax.h"
#include "tenancy/policy_diff.h"
#include "tenancy/policy_index.h"
#include "tenancy/teams.h"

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

std::shared_ptr<const PatternMap<bool>> index_patterns(
    const std::optional<std::vector<NamePattern>>& patterns) {
  if (!patterns) return nullptr;
  auto index = std::make_shared<PatternMap<bool>>();
  for (const NamePattern& pattern : *patterns) index->add(pattern, true);
  return index;
}

bool is_plain(const Namespace& space) {
  return std::ranges::all_of(all_kinds, [&](Kind kind) { return space.adopted(kind).empty(); }) &&
         space.local_names.empty() && space.ontologies.empty() && space.topic_aliases.empty();
}

}  // namespace

std::vector<std::string> logins_of(const Client& client, const SharedSpec& spec) {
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

ClusterName cluster_subject_of(const Namespace& space, std::string_view local_name) {
  if (const std::string_view ending = topic_ending_of(local_name); !ending.empty()) {
    local_name.remove_suffix(ending.size());
    return ClusterName(cluster_name_of(space, local_name).text() + std::string(ending));
  }
  const bool is_adopted = space.index->adopted.at(static_cast<size_t>(Kind::subject)).of(local_name);
  return ClusterName((is_adopted ? "" : space.prefix) + std::string(local_name));
}

struct Policy::Shared {
  explicit Shared(SharedSpec given)
      : spec(std::move(given)),
        folded_topics(spec, Kind::topic, Ownership::Reading::dots_folded),
        in_listing(spec.namespaces.size()) {
    for (const Kind kind : all_kinds) ownership.emplace_back(spec, kind, Ownership::Reading::exact);
  }

  SharedSpec spec;
  uint64_t serial = next_serial();
  TextMap<const Namespace*> namespaces;
  TextMap<std::vector<const Namespace*>> active_by_tenant;            // has every tenant
  std::map<std::string, const Namespace*, std::less<>> by_qualifier;  // `tenant.namespace.`
  std::vector<Ownership> ownership;                                   // indexed by Kind
  Ownership folded_topics;
  std::vector<bool> in_listing;
  std::vector<const Namespace*> listed_for_everyone;
  Rights of_everyone;  // in any active namespace
  size_t longest_prefix = 0;

  mutable std::mutex diffs_mutex;
  mutable std::map<uint64_t, std::shared_ptr<const PolicyDiff>> diffs;  // by the earlier one's serial
};

Policy::Policy(PolicySpec spec) : client_count_(spec.clients.size()), teams_(std::move(spec.teams)) {
  std::vector<Client> given = std::move(spec.clients);
  const auto shared = std::make_shared<Shared>(std::move(static_cast<SharedSpec&>(spec)));
  shared_ = shared;
  index_namespaces(*shared);
  for (const NamespacePattern& pattern : shared->spec.listing) {
    for (const Namespace* space : active_namespaces(pattern)) shared->in_listing[index_of(*space)] = true;
  }
  for (const Namespace& space : shared->spec.namespaces) {
    if (!space.is_open()) continue;
    shared->of_everyone |= space.everyone;
    if (space.everyone.any() && in_listing(space)) shared->listed_for_everyone.push_back(&space);
  }

  std::map<std::string, std::shared_ptr<const IndexedClient>, std::less<>> logins;
  for (size_t position = 0; position < given.size(); ++position) {
    const std::shared_ptr<const IndexedClient> client = index_client(std::move(given[position]), position);
    for (std::string& login : logins_of(*client, shared->spec)) logins.emplace(std::move(login), client);
  }
  logins_ = decltype(logins_)(std::move(logins));
}

Policy::Policy(const Policy& base, std::string_view login, std::optional<Client> client)
    : shared_(base.shared_), logins_(base.logins_), client_count_(base.client_count_), teams_(base.teams_) {
  size_t position = 0;
  if (const auto* old = base.logins_.get(login); old != nullptr && (*old)->login() == login) {
    for (const std::string& name : logins_of(**old, spec())) logins_.erase(name);
    position = (*old)->position;
    --client_count_;
  }
  if (!client) return;
  const std::shared_ptr<const IndexedClient> indexed = index_client(std::move(*client), position);
  for (std::string& name : logins_of(*indexed, spec())) logins_.insert_or_assign(std::move(name), indexed);
  ++client_count_;
}

Policy::Policy(const Policy& base, std::shared_ptr<const Teams> teams)
    : shared_(base.shared_),
      logins_(base.logins_),
      client_count_(base.client_count_),
      teams_(std::move(teams)) {}

Policy::~Policy() = default;

void Policy::index_namespaces(Shared& shared) const {
  size_t& longest = shared.longest_prefix;
  const auto allow_for = [&](std::string_view local_name, std::string_view cluster_name) {
    longest = std::max(longest, cluster_name.size() - std::min(cluster_name.size(), local_name.size()));
  };
  const auto plain = std::make_shared<NamespaceIndex>();
  std::vector<std::shared_ptr<NamespaceIndex>> indexes;
  indexes.reserve(shared.spec.namespaces.size());
  for (Namespace& space : shared.spec.namespaces) {
    space.index = indexes.emplace_back(is_plain(space) ? plain : make_index(space));
    space.effective = effective_limits_of(shared.spec, space);
    shared.namespaces.emplace(space.id(), &space);
    shared.by_qualifier.emplace(space.default_prefix(), &space);
    std::vector<const Namespace*>& active = shared.active_by_tenant[space.tenant];
    if (space.is_open()) active.push_back(&space);
    longest = std::max(longest, space.prefix.size() + space.app_id.size() + 1);
    for (const auto& [local_name, cluster_name] : space.pins) allow_for(local_name, cluster_name);
  }
  for (const Namespace& space : shared.spec.namespaces) {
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

std::shared_ptr<const IndexedClient> Policy::index_client(Client client, size_t position) const {
  auto indexed = std::make_shared<IndexedClient>(std::move(client));
  indexed->position = position;
  indexed->index = make_index_for(*indexed);
  return indexed;
}

const SharedSpec& Policy::spec() const {
  return shared_->spec;
}

std::vector<std::reference_wrapper<const Client>> Policy::clients() const {
  std::vector<const IndexedClient*> all;
  all.reserve(client_count_);
  for (const auto& [login, client] : logins_) {
    if (login == client->login()) all.push_back(client.get());
  }
  std::ranges::stable_sort(all, {}, [](const IndexedClient* client) {
    return client->declared_in.empty() ? SIZE_MAX : client->position;
  });
  std::vector<std::reference_wrapper<const Client>> in_order;
  in_order.reserve(all.size());
  for (const Client* client : all) in_order.emplace_back(*client);
  return in_order;
}

PolicySpec Policy::copy_spec() const {
  const std::vector<std::reference_wrapper<const Client>> all = clients();
  return {spec(), std::vector<Client>(all.begin(), all.end()), teams_};
}

ClientIndex Policy::make_index_for(const Client& client) const {
  ClientIndex index{GrantIndex(client.grants), find_namespace(client.home), shared_->of_everyone};
  index.serial = next_serial();
  index.quota = LimitLayers(spec(), client).effective_quota();
  if (index.home != nullptr && index.home->is_open()) index.anywhere |= client.rights;
  for (const Grant& grant : client.grants) {
    if (!index.anywhere.covers(grant.rights) && !active_namespaces(grant.spaces).empty())
      index.anywhere |= grant.rights;
  }
  for (const Token& token : client.tokens) index.tokens.emplace(token.digest(), &token);
  if (client.is_observer) index.anywhere = {};
  index.own_ids = {nullptr, index_patterns(client.groups), index_patterns(client.transactional_ids)};
  return index;
}

const ClientIndex& Policy::index_for(const Client& client) const {
  return static_cast<const IndexedClient&>(client).index;
}

const Token* Policy::find_token(const Client& client, const TokenDigest& digest) const {
  const std::map<TokenDigest, const Token*>& tokens = index_for(client).tokens;
  const auto found = tokens.find(digest);
  return found == tokens.end() ? nullptr : found->second;
}

const Client* Policy::find_client(std::string_view login) const {
  const auto* found = logins_.get(login);
  return found == nullptr ? nullptr : found->get();
}

const Client* Policy::find_user(std::string_view login) const {
  if (!teams_ || find_client(login) != nullptr) return nullptr;
  std::vector<const Client*> users = teams_->users_named(login);
  std::erase_if(users, [&](const Client* user) { return find_namespace(user->home) == nullptr; });
  // Two homes can have one login if each was made while the other was away.
  return users.size() == 1 ? users.front() : nullptr;
}

const Client* Policy::find_client_or_user(std::string_view login) const {
  const Client* client = find_client(login);
  return client != nullptr ? client : find_user(login);
}

std::vector<std::reference_wrapper<const Client>> Policy::clients_and_users() const {
  std::vector<std::reference_wrapper<const Client>> all = clients();
  if (!teams_) return all;
  for (const Client* user : teams_->users()) {
    if (find_user(user->login()) == user) all.emplace_back(*user);
  }
  return all;
}

bool Policy::may_share(const Namespace& space) const {
  const auto tenant = spec().tenants.find(space.tenant);
  return tenant != spec().tenants.end() && tenant->second.may_share;
}

const Namespace* Policy::find_namespace(std::string_view id) const {
  const auto found = shared_->namespaces.find(id);
  return found == shared_->namespaces.end() ? nullptr : found->second;
}

bool Policy::has_namespace(const NamespacePattern& pattern) const {
  return pattern.name ? shared_->namespaces.contains(pattern.written())
                      : shared_->active_by_tenant.contains(pattern.tenant);
}

const std::vector<const Namespace*>& Policy::listed_for_everyone() const {
  return shared_->listed_for_everyone;
}

size_t Policy::longest_prefix() const {
  return shared_->longest_prefix;
}

size_t Policy::index_of(const Namespace& space) const {
  return static_cast<size_t>(&space - shared_->spec.namespaces.data());
}

Owner Policy::owner_of(Kind kind, ClusterNameView cluster_name) const {
  if (kind == Kind::subject) return owner_of_subject(cluster_name);
  return shared_->ownership[static_cast<size_t>(kind)].owner_of(cluster_name);
}

Owner Policy::owner_of_subject(ClusterNameView subject) const {
  const Ownership& subjects = shared_->ownership[static_cast<size_t>(Kind::subject)];
  if (is_reserved(Kind::subject, subject) || subjects.is_kept_from_all(subject)) return {};
  const std::string_view ending = topic_ending_of(subject.text());
  const Owner of_topic =
      owner_of(Kind::topic, ClusterNameView(subject.text().substr(0, subject.size() - ending.size())));
  if (!ending.empty()) return of_topic;
  const Owner owner = subjects.owner_of(subject);
  // The topic-record strategy starts subjects with a topic's name, which another namespace may have adopted.
  return !owner.adopted && of_topic.adopted && of_topic.space != owner.space ? Owner{} : owner;
}

bool Policy::clashes_beyond(const Namespace& space, ClusterNameView cluster_name) const {
  return folded_owner_of(cluster_name) != &space;
}

const Namespace* Policy::folded_owner_of(ClusterNameView cluster_name) const {
  return shared_->folded_topics.owner_of(ClusterNameView(fold_dots(cluster_name.text()))).space;
}

bool Policy::in_listing(const Namespace& space) const {
  return shared_->spec.list_granted || shared_->in_listing[index_of(space)];
}

std::vector<const Namespace*> Policy::topic_claimants(std::string_view text) const {
  return shared_->ownership[static_cast<size_t>(Kind::topic)].claimants(text);
}

std::span<const Namespace* const> Policy::active_namespaces(const NamespacePattern& pattern) const {
  if (pattern.name) {
    const auto space = shared_->namespaces.find(pattern.written());
    if (space == shared_->namespaces.end() || !space->second->is_open()) return {};
    return {&space->second, 1};
  }
  const auto tenant = shared_->active_by_tenant.find(pattern.tenant);
  if (tenant == shared_->active_by_tenant.end()) return {};
  return tenant->second;
}

std::vector<const Namespace*> Policy::namespaces_spelled_from(std::string_view text) const {
  if (const size_t second_dot = text.find('.', text.find('.') + 1); second_dot != std::string_view::npos)
    text = text.substr(0, second_dot + 1);
  std::vector<const Namespace*> spaces;
  for (auto next = shared_->by_qualifier.lower_bound(text);
       next != shared_->by_qualifier.end() && next->first.starts_with(text); ++next)
    spaces.push_back(next->second);
  return spaces;
}

std::vector<LoginChange> Policy::logins_changed_since(const Policy& before) const {
  std::vector<LoginChange> changes;
  logins_.for_each_change_since(before.logins_, [&](const std::string& login, const auto* was,
                                                    const auto* is) {
    changes.push_back({login, was != nullptr ? was->get() : nullptr, is != nullptr ? is->get() : nullptr});
  });
  return changes;
}

std::shared_ptr<const PolicyDiff> Policy::diff_from(const Policy& before) const {
  const std::lock_guard lock(shared_->diffs_mutex);
  auto& diffs = shared_->diffs;
  if (const auto known = diffs.find(before.shared_->serial); known != diffs.end()) return known->second;
  // Workers follow policies at their own pace, so a few earlier ones can be in use at once.
  constexpr size_t most_kept = 4;
  if (diffs.size() >= most_kept) diffs.erase(diffs.begin());
  return diffs.emplace(before.shared_->serial, std::make_shared<const PolicyDiff>(before, *this))
      .first->second;
}

}  // namespace tenantry
