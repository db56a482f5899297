#include "control/state/live_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/json.h"

namespace tenantry {
namespace {

/// Empty if no client has the login, or if its record does not say.
std::string tenant_of(const std::string& login, const Config& files, const LiveObjects& objects) {
  if (const Client* client = files.policy->find_client(login)) return client->tenant;
  const std::string* live = objects.clients.get(login);
  const Json tenant = live == nullptr ? Json() : Json::parse(*live).value("tenant", Json());
  return tenant.is_string() ? tenant.get<std::string>() : "";
}

const Client* with_full_login(const Policy& policy, const std::string& login) {
  const Client* client = policy.find_client(login);
  return client != nullptr && client->login() == login ? client : nullptr;
}

Overlay objects_of(const std::string& holder, const LiveObjects& objects) {
  const std::string login = login_in(holder);
  Overlay own;
  if (const std::string* record = objects.clients.get(login)) own.clients.emplace(login, *record);
  for (auto& [target, object] : held_by(holder, objects.grants))
    own.grants.emplace(Overlay::Pair(login, target), std::move(object));
  for (auto& [id, object] : held_by(holder, objects.tokens))
    own.tokens.emplace(Overlay::Pair(login, id), std::move(object));
  return own;
}

/// Gives how many live clients then have the client's home. One of the files' is not counted.
size_t count_resident(CompositionIndex& index, const Client& client, bool arrives) {
  const size_t* known = index.live_clients_by_home.get(client.home);
  size_t count = known != nullptr ? *known : 0;
  if (client.declared_in.empty()) count = arrives ? count + 1 : count - 1;
  if (count > 0) {
    index.live_clients_by_home.insert_or_assign(client.home, count);
  } else {
    index.live_clients_by_home.erase(client.home);
  }
  return count;
}

/// `holders` are those of the login's tokens and grants that have changed. False as for `update_clients`.
bool update_client(ClientUpdate& update, const Config& files, const LiveObjects& objects,
                   const std::string& login, const std::set<std::string>& holders) {
  if (update.index.irregular_logins.contains(login)) return false;
  const Client* was = with_full_login(*update.policy, login);
  const std::string holder =
      was != nullptr ? holder_of(*was) : tenant_of(login, files, objects) + '/' + login;
  if (holders.size() != holders.count(holder)) return false;

  const Overlay own = objects_of(holder, objects);
  const bool goes = was != nullptr && was->declared_in.empty() && own.clients.empty() && own.grants.empty() &&
                    own.tokens.empty();
  std::optional<Client> is;
  if (!goes) {
    is = compose_client(files, *update.policy, login, own);
    if (!is || holder_of(*is) != holder) return false;
    count_resident(update.index, *is, true);
  }
  if (was != nullptr && count_resident(update.index, *was, false) == 0 &&
      files.policy->find_namespace(was->home) == nullptr && !objects.namespaces.contains(was->home))
    return false;
  update.policy = std::make_shared<const Policy>(*update.policy, login, std::move(is));
  update.logins.push_back(login);
  return true;
}

}  // namespace

Composition compose_live(const Config& files, const LiveObjects& objects) {
  Overlay overlay{.namespaces = {objects.namespaces.begin(), objects.namespaces.end()},
                  .ontologies = {objects.ontologies.begin(), objects.ontologies.end()},
                  .clients = {objects.clients.begin(), objects.clients.end()},
                  .listing = objects.listing,
                  .defaults = objects.defaults,
                  .tenants = {objects.tenants.begin(), objects.tenants.end()}};
  std::vector<std::string> strays;
  std::set<std::string> irregular;
  TextMap<std::string> tenants;
  const auto by_login = [&](const LiveObjects::ByHolder& held) {
    std::map<Overlay::Pair, std::string> kept;
    for (const auto& [name, object] : held) {
      const std::string login = login_in(name.first);
      if (!tenants.contains(login)) tenants.emplace(login, tenant_of(login, files, objects));
      const std::string& tenant = tenants.at(login);
      const bool is_own = !tenant.empty() && name.first.starts_with(tenant + '/');
      if (!is_own) irregular.insert(login);
      if (is_own || tenant.empty()) {
        kept.emplace(Overlay::Pair(login, name.second), object);
      } else {
        strays.push_back(
            fmt::format("a live token or grant of {} is left out: the login now belongs to another tenant",
                        printable(login)));
      }
    }
    return kept;
  };
  overlay.tokens = by_login(objects.tokens);
  overlay.grants = by_login(objects.grants);
  Composition composed = compose(files, overlay);
  for (const auto& [record, restriction] : objects.restrictions)
    composed.spec.restrictions.emplace(restriction.target, restriction);
  std::ranges::unique_copy(strays, std::back_inserter(composed.warnings));
  composed.logins_with_findings.merge(irregular);
  return composed;
}

CompositionIndex index_composition(const Composition& composed, const LiveObjects& objects) {
  CompositionIndex index;
  ByName<size_t> residents;
  size_t placed = 0;  // of the live clients: in force, or replaced by a file's
  for (const Client& client : composed.spec.clients) {
    if (client.declared_in.empty()) ++residents[client.home];
    if (objects.clients.contains(client.login())) ++placed;
  }
  index.live_clients_by_home = PersistentMap<std::string, size_t>(std::move(residents));
  index.leaves_out_a_client = placed < objects.clients.size();
  for (const std::string& login : composed.logins_with_findings)
    index.irregular_logins.insert_or_assign(login, true);
  return index;
}

std::optional<ClientUpdate> update_clients(const Config& files, const LiveObjects& before,
                                           const LiveObjects& after, std::shared_ptr<const Policy> policy,
                                           CompositionIndex index) {
  if (after.namespaces != before.namespaces || after.ontologies != before.ontologies ||
      after.listing != before.listing || after.defaults != before.defaults ||
      after.tenants != before.tenants || after.restrictions != before.restrictions)
    return std::nullopt;
  ByName<std::set<std::string>> holders;  // by login
  after.clients.for_each_change_since(
      before.clients,
      [&](const std::string& login, const auto*... /*objects*/) { holders.try_emplace(login); });
  // One that is left out may be waiting for a login that another holds.
  if (!holders.empty() && index.leaves_out_a_client) return std::nullopt;
  const auto note_holder = [&](const Overlay::Pair& name, const auto*... /*objects*/) {
    holders[login_in(name.first)].insert(name.first);
  };
  after.grants.for_each_change_since(before.grants, note_holder);
  after.tokens.for_each_change_since(before.tokens, note_holder);

  ClientUpdate update{std::move(policy), std::move(index)};
  for (const auto& [login, changed] : holders) {
    if (!update_client(update, files, after, login, changed)) return std::nullopt;
  }
  return update;
}

std::shared_ptr<const Policy> repeat_update(const ClientUpdate& update,
                                            std::shared_ptr<const Policy> policy) {
  for (const std::string& login : update.logins) {
    const Client* client = with_full_login(*update.policy, login);
    policy = std::make_shared<const Policy>(*policy, login,
                                            client != nullptr ? std::optional(*client) : std::nullopt);
  }
  return policy;
}

}  // namespace tenantry
