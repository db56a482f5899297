// No sequence of an admin's calls reaches beyond its home, or lifts what an operator has set.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "tenancy/rules/team/team_calls.h"
#include "tenancy/teams.h"
#include "tests/unit/support/messages.h"

namespace tenantry {
namespace {

constexpr const char* own_home = "acme/prod";
constexpr int64_t operators_rate = 1000;

/// Among them are the logins of others, and `x-eu`, whose login also reads as one of prod-acme/eu.
constexpr std::array users{"svc",
                           "svc-prod-acme",
                           "low",
                           "low-prod-acme",
                           "app",
                           "app-prod-beta",
                           "x-eu",
                           "watch-prod-acme",
                           "*",
                           "beta/app-prod-beta",
                           "acme/app-dev-acme",
                           "beta/svc-prod-beta",
                           "ops/watch-prod-ops",
                           "a/b",
                           ""};
constexpr std::array names{
    "*",           "t",     "g",       "a",           "acme.prod.",      "acme.dev.t",
    "beta.prod.t", "beta.", "inner_t", "beta/prod/t", "_tenantry.state", "kafka-cluster"};
constexpr std::array cluster_names{"acme.prod.t", "acme.prod.g",       "acme.dev.t", "beta.prod.t",
                                   "beta.prod.g", "acme.prod.inner_t", "t",          "_tenantry.state"};

Client client_of(const char* name, const std::string& tenant, const std::string& vertical) {
  return {.name = name, .vertical = vertical, .tenant = tenant, .home = tenant + '/' + vertical};
}

/// With `neighbours`, the other homes have clients and a team.
PolicySpec world(bool may_share, bool neighbours) {
  PolicySpec spec{{.listing = {{"acme"}, {"beta"}}}};
  spec.namespaces = {{"acme", "prod", "acme.prod."}, {"acme", "dev", "acme.dev."},
                     {"beta", "prod", "beta.prod."}, {"beta", "inner", "acme.prod.inner_"},
                     {"ops", "prod", "ops.prod."},   {"prod-acme", "eu", "prod-acme.eu."}};
  spec.tenants["acme"].may_share = may_share;
  spec.default_quota.produce_bytes_per_second = operators_rate;
  spec.clients = {client_of("app", "acme", "prod"), client_of("low", "acme", "prod")};
  spec.clients[0].is_admin = true;
  spec.clients[1].quota.produce_bytes_per_second = operators_rate;
  spec.clients[1].groups = {{{"a"}}};
  TeamsByHome teams;
  if (neighbours) {
    spec.clients.insert(spec.clients.end(),
                        {client_of("app", "beta", "prod"), client_of("app", "acme", "dev"),
                         client_of("watch", "ops", "prod")});
    spec.clients.back().is_observer = spec.clients.back().uses_cluster_names = true;
    Team beta;
    beta.credentials.insert_or_assign({"svc-prod-beta", Hash::sha256}, {"svc"});
    beta.acls.insert_or_assign({.principal = "User:svc", .host = "*", .name = "t"}, true);
    teams.insert_or_assign("beta/prod", beta);
  }
  spec.teams = std::make_shared<const Teams>(Teams(), teams);
  return spec;
}

class CallMaker {
 public:
  explicit CallMaker(unsigned seed) : random_(seed) {}

  std::pair<Api, Value> next() {
    const Api api = pick(std::array{Api::create_acls, Api::create_acls, Api::create_acls, Api::delete_acls,
                                    Api::alter_user_scram_credentials, Api::alter_client_quotas});
    Value request = new_request(api);
    for (int count = api == Api::delete_acls ? 1 : 4; count > 0; --count) {
      if (api == Api::create_acls) fill_acl(request["Creations"].append());
      if (api == Api::delete_acls) fill_filter(request["Filters"].append());
      if (api == Api::alter_user_scram_credentials) fill_password(request["Upsertions"].append());
      if (api == Api::alter_client_quotas) fill_quota(request["Entries"].append());
    }
    return {api, std::move(request)};
  }

 private:
  template <typename T, size_t Size>
  T pick(const std::array<T, Size>& choices) {
    return choices.at(random_() % Size);
  }
  int64_t number(std::initializer_list<int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void fill_acl(Value& entry) {
    entry["Principal"].set(std::string("User:") + pick(users));
    entry["Host"].set("*");
    entry["ResourceType"].set(number({2, 2, 2, 3, 3, 4, 5}));
    entry["ResourcePatternType"].set(number({3, 3, 4}));
    entry["ResourceName"].set(entry["ResourceType"].number() == 4 ? names.back() : pick(names));
    entry["Operation"].set(number({2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 11}));
    entry["PermissionType"].set(number({2, 3, 3}));
  }

  void fill_filter(Value& entry) {
    for (const char* field : {"ResourceTypeFilter", "PatternTypeFilter", "Operation", "PermissionType"})
      entry[field].set(int64_t{1});
    for (const char* field : {"ResourceNameFilter", "HostFilter"}) entry[field].set_null();
    entry["PrincipalFilter"].set(std::string("User:") + pick(users));
  }

  void fill_password(Value& entry) {
    entry["Name"].set(pick(users));
    entry["Mechanism"].set(number({1, 2}));
    entry["Iterations"].set(int64_t{4096});
    entry["Salt"].set("salt");
    entry["SaltedPassword"].set("password");
  }

  void fill_quota(Value& entry) {
    Value& entity = entry["Entity"].append();
    entity["EntityType"].set("user");
    const std::string_view user = pick(users);
    user.empty() ? entity["EntityName"].set_null() : entity["EntityName"].set(user);
    Value& operation = entry["Ops"].append();
    operation["Key"].set(pick(std::array{"producer_byte_rate", "consumer_byte_rate"}));
    operation["Value"].set(std::bit_cast<int64_t>(static_cast<double>(number({10, 1'000'000}))));
  }

  std::mt19937 random_;
};

/// Makes the call, and gives its reply and what the admin can read afterwards.
std::string make_call(std::shared_ptr<const Policy>& policy, Api api, const Value& request) {
  TeamsByHome teams = policy->teams()->by_home();
  TeamChange change{*policy, *policy->find_namespace(own_home),
                    teams.contains(own_home) ? teams.at(own_home) : Team{}};
  const std::string told = testing::PrintToString(change_team(change, api, request));
  teams.insert_or_assign(own_home, change.team);
  policy = std::make_shared<const Policy>(*policy, std::make_shared<const Teams>(*policy->teams(), teams));
  const Api describe = Api::describe_user_scram_credentials;
  return told + testing::PrintToString(describe_team(change.team, own_home, describe, new_request(describe)));
}

/// What the client has that the admins of `own_home` may not change.
std::vector<std::string> fixed_facts(const std::shared_ptr<const Policy>& policy, const Client& client) {
  const Principal principal(policy, client);
  const bool is_native = client.home == own_home;
  const bool is_shared = !client.is_observer && policy->may_share(*policy->find_namespace(own_home));
  std::vector<std::string> facts{
      fmt::format("admin {} {}", principal.is_admin(), principal.cluster_operations().has(Operation::alter))};
  if (!is_native) {
    facts.push_back(fmt::format("rates {} {}", principal.client_quota().produce_bytes_per_second.value_or(-1),
                                principal.client_quota().fetch_bytes_per_second.value_or(-1)));
  }
  for (const char* text : cluster_names) {
    const ClusterNameView name(text);
    const Namespace* owner = policy->owner_of(Kind::topic, name).space;
    const bool is_homes = owner != nullptr && owner->id() == own_home;
    if (is_homes && is_native) continue;
    const std::optional<Topic> topic = principal.find_topic(name);
    facts.push_back(fmt::format(
        "{}: listed {}, group {} {}, transaction {}", text, topic && principal.lists(*topic),
        principal.operations_on(Kind::group, name).bits(), principal.find_id(Kind::group, name).has_value(),
        principal.operations_on(Kind::transaction, name).bits()));
    if (topic && !(is_homes && is_shared))
      facts.push_back(fmt::format("{}: {}", text, topic->operations.bits()));
  }
  return facts;
}

void expect_contained(const std::shared_ptr<const Policy>& start, const std::shared_ptr<const Policy>& now) {
  for (const Client& client : start->clients_and_users()) {
    const Client* same = now->find_client_or_user(client.login());
    ASSERT_TRUE(same != nullptr && same->home == client.home) << client.login();
    EXPECT_EQ(fixed_facts(now, *same), fixed_facts(start, client)) << client.login();
  }
  const Client blank{.tenant = "acme", .home = own_home, .rights = {}, .is_team_user = true};
  for (const Client* user : now->teams()->users()) {
    if (user->login() == "svc-prod-beta") continue;
    EXPECT_EQ(user->home, own_home);
    EXPECT_FALSE(user->login().ends_with("-eu-prod-acme"));
    EXPECT_EQ(now->find_client(user->login()), nullptr);
    EXPECT_EQ(fixed_facts(now, *user), fixed_facts(start, blank)) << user->login();
  }
  const Principal low(now, *now->find_client("low-prod-acme"));
  EXPECT_LE(low.client_quota().produce_bytes_per_second.value_or(INT64_MAX), operators_rate);
  EXPECT_EQ(low.home_quota().produce_bytes_per_second, operators_rate);
  EXPECT_FALSE(low.operations_on(Kind::group, ClusterNameView("acme.prod.g")).any());
}

TEST(TeamAdmin, NoSequenceOfCallsReachesBeyondTheHome) {
  size_t users_made = 0;
  size_t shares_made = 0;
  for (unsigned seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const bool may_share = seed % 2 == 0;
    const auto start = std::make_shared<const Policy>(world(may_share, true));
    std::shared_ptr<const Policy> now = start;
    auto alone = std::make_shared<const Policy>(world(may_share, false));
    CallMaker calls(seed);
    for (int step = 1; step <= 40; ++step) {
      const auto [api, request] = calls.next();
      EXPECT_EQ(make_call(now, api, request), make_call(alone, api, request))
          << "it learns of its neighbours";
      if (step % 5 == 0) expect_contained(start, now);
    }
    for (const auto& entry : now->teams()->by_home().at(own_home).acls) {
      if (!is_guest(entry.first.principal)) continue;
      EXPECT_TRUE(may_share && entry.first.resource == ResourceType::topic);
      ++shares_made;
    }
    users_made += now->teams()->users().size() - 1;
  }
  EXPECT_GT(users_made, 20U);
  EXPECT_GT(shares_made, 20U);
}

}  // namespace
}  // namespace tenantry
