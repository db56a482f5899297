// Isolation over random policies. Names come from so few letters that prefixes, stems and pins often collide.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "tenancy/name_syntax.h"
#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

constexpr int names_per_policy = 40;
constexpr std::array<const char*, 4> space_ids{"a/a", "a/b", "b/a", "b/b"};

size_t below(size_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, bound));
}

bool one_in(size_t odds) {
  return below(odds) == odds - 1;
}

std::string random_text(size_t most_pieces) {
  constexpr std::array pieces{"a", "b", ".", "_", "a.", "b."};
  std::string text;
  for (size_t count = below(most_pieces + 1); count > 0; --count) text += pieces.at(below(pieces.size()));
  return text;
}

std::string random_space() {
  return space_ids.at(below(space_ids.size()));
}

Rights random_rights() {
  Rights rights;
  for (const Action action : all_actions) rights |= one_in(2) ? Rights{action} : Rights{};
  return rights;
}

/// Adds adoptions that a policy file could hold: no two claims are equal when dots are folded.
void add_adoptions(SamplePolicy& sample, Kind kind, std::set<std::string> claimed) {
  for (size_t count = below(4); count > 0; --count) {
    const std::string names = random_text(2) + (one_in(2) ? "*" : "a");
    if (claimed.insert(fold_dots(names)).second) sample.adopt(random_space(), kind, names);
  }
}

SamplePolicy random_sample() {
  SamplePolicy sample;
  sample.spec.namespaces.clear();
  std::set<std::string> claimed{"a_a_*", "a_b_*", "b_a_*", "b_b_*"};
  for (const char* id : space_ids) {
    Namespace& space = sample.space(id);
    const std::string prefix = random_text(2);
    if (one_in(2) && claimed.insert(fold_dots(prefix) + '*').second) space.prefix = prefix;
    if (one_in(3)) space.app_id = one_in(2) ? "a" : "a_b";
    if (one_in(6)) space.everyone = random_rights();
    space.dots_are_local = one_in(3);
    space.active = !one_in(8);
  }
  for (const Kind kind : kafka_kinds) add_adoptions(sample, kind, claimed);
  sample.client().home = random_space();
  sample.client().uses_cluster_names = one_in(4);
  if (one_in(3)) sample.client().rights = random_rights();
  for (size_t count = below(4); count > 0; --count) {
    const std::string topics = one_in(2) ? "" : random_text(2) + (one_in(2) ? "*" : "a");
    sample.grant(topics.empty() && one_in(3) ? "b/*" : random_space(), random_rights(), topics);
  }
  sample.spec.list_granted = one_in(2);
  if (one_in(3)) sample.home().local_names.push_back({random_text(2), true});
  for (size_t count = below(3); count > 0; --count) {
    const AliasTarget target{random_space(), random_text(1) + 'a'};
    if (target.space != sample.client().home) sample.home().topic_aliases[random_text(3) + 'a'] = target;
  }
  return sample;
}

std::string random_cluster_name(SamplePolicy& sample) {
  return (one_in(4) ? "" : sample.space(random_space()).prefix) + random_text(4);
}

std::string random_spelling(SamplePolicy& sample) {
  if (one_in(4)) return random_cluster_name(sample);
  if (one_in(3)) return random_text(4);
  std::string qualifier = random_space() + '/';
  if (one_in(2)) std::ranges::replace(qualifier, '/', '.');
  return (one_in(10) ? "persistent://" : "") + qualifier + random_text(4);
}

/// Ownership and rights worked out the slow way, straight from their definitions.
struct Expected {
  const Namespace* space = nullptr;
  std::string local_name;

  Expected(const PolicySpec& spec, Kind kind, const std::string& name) {
    size_t best = 0;
    const auto consider = [&](const Namespace& claimant, size_t strength, const std::string& local) {
      if (strength > best) std::tie(best, space, local_name) = std::tuple(strength, &claimant, local);
    };
    for (const Namespace& each : spec.namespaces) {
      for (const NamePattern& pattern : each.adopted(kind)) {
        if (pattern.matches(name))
          consider(each, pattern.is_stem ? 2 * pattern.text.size() + 2 : SIZE_MAX, name);
      }
      if (!name.starts_with(each.prefix)) continue;
      std::string rest = name.substr(each.prefix.size());
      if (kind == Kind::topic && !each.app_id.empty()) {
        const size_t dot = rest.find('.');
        if (dot == 0 || dot >= rest.size() - 1) continue;
        if (rest.substr(0, dot) == each.app_id && dot == rest.rfind('.')) rest.erase(0, dot + 1);
      }
      consider(each, 2 * each.prefix.size() + 1, rest);
    }
  }

  Rights rights_of(const Client& client) const {
    if (space == nullptr || !space->active) return {};
    Rights rights = space->everyone;
    if (space->id() == client.home) rights |= client.rights;
    for (const Grant& grant : client.grants) {
      if (grant.spaces.matches(*space) && (!grant.topics || grant.topics->matches(local_name))) {
        rights |= grant.rights;
      }
    }
    return rights;
  }
};

/// `property` says whether its random name put it to the test, so that a generator that misses cannot pass.
void check_on_random_policies(const std::function<bool(SamplePolicy&, const Principal&)>& property) {
  int tested = 0;
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 150;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] {
        SamplePolicy sample = random_sample();
        const Principal principal = sample.principal();
        for (int round = 0; round < names_per_policy; ++round) tested += property(sample, principal) ? 1 : 0;
      },
      rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  ASSERT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
  EXPECT_GT(tested, 500);
}

TEST(AnyPolicy, AListedNameResolvesBackToItsTopic) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const std::string name = random_cluster_name(sample);
    const std::optional<Topic> topic = principal.find_topic(ClusterNameView(name));
    if (!topic) return false;
    const OrRefusal<Topic> again = principal.resolve_topic(principal.listed_name_of(*topic));
    RC_ASSERT(std::holds_alternative<Topic>(again));
    RC_ASSERT(std::get<Topic>(again).cluster_name.text() == name);
    RC_ASSERT(Expected(sample.spec, Kind::topic, name).rights_of(sample.client()).covers(topic->rights));
    return true;
  });
}

std::string as_listed(const Principal& principal, const std::string& name) {
  const std::optional<Topic> topic = principal.find_topic(ClusterNameView(name));
  return topic && principal.lists(*topic) ? principal.listed_name_of(*topic).text() : "";
}

TEST(AnyPolicy, AListedTopicPassesTheQuickFilters) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const std::string name = random_cluster_name(sample);
    if (as_listed(principal, name).empty()) return false;
    RC_ASSERT(principal.may_list(ClusterNameView(name)));
    RC_ASSERT(std::ranges::count_if(principal.listed_stems(),
                                    [&](auto stem) { return name.starts_with(stem); }) == 1);
    return true;
  });
}

TEST(AnyPolicy, CallersThatAreSaidToListAlikeDo) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    SamplePolicy changed = sample;
    Namespace& space = changed.space(one_in(2) ? "c/c" : random_space());
    if (one_in(2)) space.prefix = random_text(3) + 'b';
    if (one_in(4)) space.app_id = "b";
    if (one_in(4)) changed.adopt(space.id(), Kind::topic, random_text(3) + (one_in(2) ? "b*" : "b"));
    const Principal later = changed.principal();
    if (!later.names_and_lists_like(principal)) return false;
    for (int count = 0; count < 5; ++count) {
      const std::string name = random_cluster_name(one_in(2) ? sample : changed);
      RC_ASSERT(as_listed(later, name) == as_listed(principal, name));
    }
    return true;
  });
}

TEST(AnyPolicy, NoSpellingReachesATopicWithoutARight) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const OrRefusal<Topic> result = principal.resolve_topic(ClientNameView(random_spelling(sample)));
    const Topic* topic = std::get_if<Topic>(&result);
    if (topic == nullptr) return false;
    const Expected expected(sample.spec, Kind::topic, topic->cluster_name.text());
    RC_ASSERT(expected.space != nullptr);
    RC_ASSERT(expected.space->id() == topic->space->id());
    RC_ASSERT(topic->rights.any());
    RC_ASSERT(expected.rights_of(sample.client()).covers(topic->rights));
    RC_ASSERT(principal.find_topic(topic->cluster_name).has_value());
    return true;
  });
}

TEST(AnyPolicy, ATopicWithARightIsFoundUnlessItIsHidden) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const std::string name = random_cluster_name(sample);
    const Expected expected(sample.spec, Kind::topic, name);
    const Rights rights = expected.rights_of(sample.client());
    if (!rights.any() || !is_valid_topic(name) || !is_valid_topic(expected.local_name)) return false;
    if (is_hidden(principal.policy().owner_of(Kind::topic, ClusterNameView(name)), ClusterNameView(name))) {
      RC_ASSERT(!expected.space->adopted(Kind::topic).empty());
      return false;
    }
    const std::optional<Topic> topic = principal.find_topic(ClusterNameView(name));
    RC_ASSERT(topic.has_value());
    RC_ASSERT(topic->local_name == expected.local_name);
    RC_ASSERT(topic->rights.covers(rights));
    return true;
  });
}

TEST(AnyPolicy, AnIdStaysInTheHomeAndReadsBackAsWritten) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const Kind kind = one_in(2) ? Kind::group : Kind::transaction;
    const std::string written = random_spelling(sample);
    const OrRefusal<ClusterName> result = principal.resolve_id(kind, ClientNameView(written));
    const ClusterName* name = std::get_if<ClusterName>(&result);
    if (name == nullptr) return false;
    RC_ASSERT(Expected(sample.spec, kind, name->text()).space == &sample.home());
    RC_ASSERT(principal.find_id(kind, *name).value_or(ClientName("(none)")).text() == written);
    return true;
  });
}

TEST(AnyPolicy, AListedIdResolvesBackToItself) {
  check_on_random_policies([](SamplePolicy& sample, const Principal& principal) {
    const std::string name = random_cluster_name(sample);
    const std::optional<ClientName> listed = principal.find_id(Kind::group, ClusterNameView(name));
    if (!listed) return false;
    const OrRefusal<ClusterName> again = principal.resolve_id(Kind::group, *listed);
    RC_ASSERT(std::holds_alternative<ClusterName>(again));
    RC_ASSERT(std::get<ClusterName>(again).text() == name);
    return true;
  });
}

}  // namespace
}  // namespace tenantry
