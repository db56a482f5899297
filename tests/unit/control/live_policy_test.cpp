// A live change that is applied to the running policy gives what composing everything again would.
#include <fmt/format.h>

#include <random>

#include "config/export.h"
#include "proxy/services/change_filter.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;

/// Few names, so that records often meet: in a login, a home, a prefix, or a token that a file has too.
class RandomRecords {
 public:
  explicit RandomRecords(unsigned seed) : random_(seed) {}

  /// `risk` is the chance, in percent, of each choice that tends to make a fault.
  StateRecord next(unsigned risk) {
    const std::string tenant = one_of({"acme", "beta"});
    const std::string name = one_of({"app", "x", "y"});
    const std::string login = name + "-prod-" + tenant;
    const std::string holder = (chance(risk) ? "other" : tenant) + '/' + login;
    const std::string space = one_of({"acme/prod", "beta/prod", "beta/eu"});
    switch (random_() % 10) {
      case 0:
      case 1:
      case 2:
        return maybe(
            key::client(login),
            fmt::format(
                R"({{"name": "{}", "vertical": "prod", {} "home": "{}", "aliases": [{}], "rights": [{}]}})",
                name, chance(risk) ? "" : R"("tenant": ")" + tenant + R"(",)",
                chance(risk) ? one_of({"a_b/c", "a/b_c", "nowhere"}) : space,
                chance(30) ? one_of({R"("one")", R"("two")", R"("x-prod-beta")"}) : "",
                one_of({"", R"("consume")"})));
      case 3:
      case 4:
        return maybe(key::grant(holder, one_of({space, space + "/t*", "beta/*", "acme/*"})),
                     chance(risk) ? "{}" : R"({"actions": ["produce"]})");
      case 5:
      case 6: {
        const std::string secret = one_of({"filed", "second"});
        return maybe(key::token(holder, secret), R"({"verifier": ")" + verifier(login, secret) + R"("})");
      }
      case 7:
        return maybe(key::space(space), one_of({"{}", R"({"active": false})", R"({"everyone": ["consume"]})",
                                                chance(risk) ? R"({"prefix": "acme.prod."})" : "{}"}));
      case 8:
        return maybe(key::topic(one_of({"acme.prod.t", "beta.prod.t"})),
                     object_for(TopicRecord{space, "t", true, static_cast<int32_t>(random_() % 3)}));
      default:
        if (chance(50)) return maybe(key::released(Kind::topic, "beta.eu.t"), object_for_heir(space));
        return maybe(key::deletion("acme.prod.t"),
                     object_for(Deletion{space, "t", {{"near", std::string(32, 'a')}}, {"near"}, 1}));
    }
  }

  bool chance(unsigned percent) { return random_() % 100 < percent; }

 private:
  std::string one_of(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  StateRecord maybe(std::string key, const std::string& object) {
    return {std::move(key), chance(30) ? std::nullopt : std::optional(wrap_object(object))};
  }

  static const std::string& verifier(const std::string& login, const std::string& secret) {
    static std::map<std::string, std::string> known;
    std::string& text = known[login + secret];
    if (text.empty()) text = make_verifier(login, secret);
    return text;
  }

  std::mt19937 random_;
};

std::string all_about(const EffectiveConfig& effective) {
  std::string text = export_policy(*effective.config);
  for (const Fault& fault : effective.faults) text += fault.message + '\n';
  for (const Fault& clash : effective.clashes) text += clash.message + '\n';
  for (const std::string& warning : effective.warnings) text += warning + '\n';
  for (const std::shared_ptr<const Policy>& policy : {effective.declared, effective.config->policy}) {
    text += fmt::format("{} clients\n", policy->client_count());
    for (const Namespace& space : policy->spec().namespaces) text += space.id() + '\n';
    for (const char* login : {"one", "two", "app-prod-acme", "app-prod-beta", "x-prod-acme", "x-prod-beta",
                              "y-prod-acme", "y-prod-beta"}) {
      const Client* found = policy->find_client(login);
      if (found == nullptr) continue;
      const Principal principal(policy, *found);
      text += fmt::format("{} is {} in {}: {} {} {} {}\n", login, found->login(), principal.home().id(),
                          found->grants.size(), principal.rights_anywhere().has(Action::produce),
                          policy->find_token(*found, Token::from_secret("", "second").digest()) != nullptr,
                          principal.find_topic(ClusterNameView("beta.prod.t")).value_or(Topic{}).local_name);
    }
  }
  return text;
}

class LivePolicy : public Registry {
 protected:
  LivePolicy() { start(client + "tokens = { plain = 'filed' }\n"); }

  void add_client(const std::string& name, const std::string& more = "") {
    put(key::client(name + "-prod-acme"),
        R"({"vertical": "prod", "tenant": "acme", "name": ")" + name + '"' + more + '}');
  }
};

TEST_F(LivePolicy, AnIncrementalResultEqualsAFullComposition) {
  const std::shared_ptr<const EffectiveConfig> empty = effective;
  int incremental = 0;
  int with_pins = 0;
  int with_faults = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    RandomRecords records(seed);
    effective = empty;
    for (int step = 0; step < 40; ++step) {
      Draft draft(effective);
      do {
        draft.add(records.next(seed % 2 * 10));
      } while (records.chance(25));
      const EffectiveConfig next = draft.outcome(effective->files, *effective);
      ASSERT_EQ(all_about(next), all_about(make_effective_config(next.files, next.state, nullptr)))
          << "seed " << seed << ", step " << step << ", last key " << draft.records().back().key;
      if (next.declared != effective->declared &&
          next.declared->shares_namespaces_with(*effective->declared)) {
        ++incremental;
        with_pins += next.pins->empty() ? 0 : 1;
        with_faults += next.faults.empty() ? 0 : 1;
      }
      // Half of the runs refuse a change that has a fault, as the API does.
      if (seed % 4 < 2 || next.faults.empty()) effective = std::make_shared<const EffectiveConfig>(next);
    }
  }
  EXPECT_GT(incremental, 100);
  EXPECT_GT(with_pins, 10);
  EXPECT_GT(with_faults, 10);
}

TEST_F(LivePolicy, AChangeToOneClientTouchesOnlyItsLogins) {
  add_client("x", R"(, "aliases": ["ex"])");
  put(key::topic("elsewhere"), object_for(TopicRecord{"acme/prod", "pinned"}));
  const std::string token = key::token("acme/x-prod-acme", "1");
  const auto touched_by = [&](const auto& change) {
    const std::shared_ptr<const Config> before = effective->config;
    change();
    EXPECT_EQ(effective->policy().find_client("app-prod-acme"), before->policy->find_client("app-prod-acme"));
    return ChangeFilter().touched_by(*before, *effective->config);
  };
  const auto of_x = Optional(ElementsAre("ex", "x-prod-acme"));
  EXPECT_THAT(
      touched_by([&] { put(token, R"({"verifier": ")" + make_verifier("x-prod-acme", "s") + R"("})"); }),
      of_x);
  EXPECT_THAT(touched_by([&] { erase(token); }), of_x);
  EXPECT_THAT(
      touched_by([&] { put(key::grant("acme/x-prod-acme", "acme/*"), R"({"actions": ["consume"]})"); }),
      of_x);
  EXPECT_THAT(touched_by([&] { add_client("y"); }), Optional(ElementsAre("y-prod-acme")));
  EXPECT_THAT(touched_by([&] { erase(key::client("y-prod-acme")); }), Optional(ElementsAre("y-prod-acme")));
  EXPECT_THAT(touched_by([&] { record(seeing({"acme.prod.new"})); }), Optional(IsEmpty()));
}

TEST_F(LivePolicy, EveryConnectionIsCheckedAfterAChangeToANamespaceOrManyToClients) {
  const std::shared_ptr<const Config> first = effective->config;
  add_client("x");
  ChangeFilter filter;
  for (size_t count = 1; count < ChangeFilter::most_changes_kept; ++count)
    ASSERT_TRUE(filter.touched_by(*first, *effective->config));
  EXPECT_FALSE(filter.touched_by(*first, *effective->config));
  EXPECT_TRUE(filter.touched_by(*first, *effective->config));
  put(key::space("acme/prod"), R"({"active": false})");
  EXPECT_FALSE(filter.touched_by(*first, *effective->config));
}

}  // namespace
}  // namespace tenantry
