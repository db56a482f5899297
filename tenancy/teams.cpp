#include "tenancy/teams.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

namespace tenantry {
namespace {

struct QuotaMeaning {
  const char* kafka_key;
  std::optional<int64_t> Quota::*member;
  double factor;
};

constexpr auto quota_meanings = std::to_array<QuotaMeaning>({
    {"producer_byte_rate", &Quota::produce_bytes_per_second, 1},
    {"consumer_byte_rate", &Quota::fetch_bytes_per_second, 1},
    {"controller_mutation_rate", &Quota::partition_changes_per_minute, 60},
    // The proxy cannot see a broker's threads, and counts 100 µs of one for each request.
    {"request_percentage", &Quota::requests_per_second, 100},
});

std::string index_key(std::string_view name, std::string_view home) {
  return fmt::format("{}\n{}", name, home);
}

template <typename Map, typename Visit>
void for_each_home(const Map& index, std::string_view name, Visit visit) {
  const std::string lead = index_key(name, "");
  for (auto next = index.lower_bound(lead); next != index.end() && next->first.starts_with(lead); ++next)
    visit(std::string_view(next->first).substr(lead.size()), next->second.get());
}

/// The client's name, if its home's admins mean the client by it; else empty.
std::string short_name_of(const Client& client) {
  const bool is_native = client.subject.empty() && client.home == client.tenant + '/' + client.vertical;
  return is_native && user_name_in(client.home, client.name) == client.name ? client.name : "";
}

}  // namespace

Teams::Teams(Teams before, TeamsByHome wanted)
    : by_home_(std::move(wanted)), acls_(std::move(before.acls_)), users_(std::move(before.users_)) {
  const Team none;
  by_home_.for_each_change_since(
      before.by_home_, [&](const std::string& home, const Team* was, const Team* is) {
        index_acls(home, was != nullptr ? *was : none, is != nullptr ? *is : none);
        index_users(home, was != nullptr ? *was : none, is != nullptr ? *is : none);
      });
}

void Teams::index_acls(const std::string& home, const Team& was, const Team& is) {
  std::map<std::string, bool> narrowed;  // by each principal whose ACLs differ
  is.acls.for_each_change_since(was.acls, [&](const Acl& acl, const bool* had, const bool* /*has*/) {
    narrowed[acl.principal] |= (had != nullptr) == (acl.permission == Permission::allow);
  });
  static std::atomic<uint64_t> last_generation;
  std::string qualifier = home + '.';
  std::ranges::replace(qualifier, '/', '.');
  for (const auto& [principal, is_narrowed] : narrowed) {
    const std::string key = index_key(principal, home);
    const auto* old = acls_.get(key);
    auto acls = std::make_shared<PrincipalAcls>();
    acls->generation = old != nullptr && !is_narrowed ? (*old)->generation : ++last_generation;
    for (auto next = is.acls.lower_bound(Acl{principal});
         next != is.acls.end() && next->first.principal == principal; ++next)
      acls->add(next->first, qualifier);
    if (acls->by_host.empty()) {
      acls_.erase(key);
    } else {
      acls_.insert_or_assign(key, std::move(acls));
    }
  }
}

void Teams::index_users(const std::string& home, const Team& was, const Team& is) {
  is.credentials.for_each_change_since(
      was.credentials, [&](const auto& named, const auto*... /*credentials*/) {
        const std::string& login = named.first;
        const auto first = is.credentials.lower_bound({login, Hash::sha256});
        if (first == is.credentials.end() || first->first.first != login)
          return users_.erase(index_key(login, home));
        const size_t slash = home.find('/');
        Client user{.name = user_name_in(home, login),
                    .vertical = home.substr(slash + 1),
                    .tenant = home.substr(0, slash),
                    .home = home,
                    .rights = {},
                    .is_team_user = true};
        users_.insert_or_assign(index_key(login, home), std::make_shared<const Client>(std::move(user)));
      });
}

std::vector<const Client*> Teams::users_named(std::string_view login) const {
  std::vector<const Client*> found;
  for_each_home(users_, login, [&](std::string_view /*home*/, const Client* user) { found.push_back(user); });
  return found;
}

std::vector<const Client*> Teams::users() const {
  std::vector<const Client*> all;
  for (const auto& [key, user] : users_) all.push_back(user.get());
  return all;
}

const ScramCredential* Teams::find_credential(const Client& user, Hash hash) const {
  return by_home_.at(user.home).credentials.get({user.login(), hash});
}

AclView Teams::acls_for(const Client& client, const Network& address) const {
  const auto find = [&](std::string_view name) -> const PrincipalAcls* {
    const std::string principal = std::string(user_type).append(name);
    // A JWT's subject could be written as a guest is.
    const auto* found =
        name.empty() || is_guest(principal) ? nullptr : acls_.get(index_key(principal, client.home));
    return found != nullptr ? found->get() : nullptr;
  };
  return {{find("*"), find(client.login()), find(short_name_of(client))}, address};
}

std::vector<std::pair<std::string_view, AclView>> Teams::shares_with(const Client& client,
                                                                     const Network& address) const {
  std::vector<std::pair<std::string_view, AclView>> shares;
  for_each_home(acls_, fmt::format("{}{}/{}", user_type, client.tenant, client.login()),
                [&](std::string_view home, const PrincipalAcls* acls) {
                  if (home != client.home) shares.emplace_back(home, AclView({acls}, address));
                });
  return shares;
}

Quota Teams::quota_of(const Client& client) const {
  Quota quota;
  const Team* team = by_home_.get(client.home);
  if (team == nullptr || team->quotas.empty()) return quota;
  for (const QuotaMeaning& meaning : quota_meanings) {
    std::optional<int64_t>& value = quota.*meaning.member;
    const auto lower_to = [&](const std::string& user) {
      const ClientQuota* given = team->quotas.get({user, meaning.kafka_key});
      if (given == nullptr) return;
      constexpr double beyond_any_use = 1e15;
      const auto limit =
          static_cast<int64_t>(std::min(std::ceil(given->value * meaning.factor), beyond_any_use));
      value = std::min(limit, value.value_or(limit));
    };
    lower_to(client.login());
    if (const std::string name = short_name_of(client); !name.empty()) lower_to(name);
    if (!value) lower_to("");
  }
  return quota;
}

}  // namespace tenantry
