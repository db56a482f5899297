#include "control/policy/file_record.h"
#include "control/policy/orphans.h"
#include "control/policy/takeovers.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Files : public Registry {
 protected:
  const std::string without = client;
  const std::string with = client + "[[client]]\nname = 'x'\nvertical = 'eu'\ntenant = 'beta'\n";
  const std::string token = key::token("beta/x-eu-beta", "1");

  Files() {
    start(with);
    put(token, "{}");
  }

  /// The replica whose part is `orphans` takes up these files.
  void reload(Orphans& orphans, const std::string& files, bool is_first) {
    const std::shared_ptr<const EffectiveConfig> before = effective;
    start(files);
    orphans.follow(before.get(), *effective, is_first);
  }

  void restart(Orphans& orphans, const std::string& files) {
    start(files);
    orphans.follow(nullptr, *effective, false);
  }

  void settle(Orphans& orphans, bool may_mark = false) {
    Draft draft(effective);
    orphans.settle(draft, may_mark);
    commit(draft);
    orphans.committed(Orphans(orphans));
  }
};

TEST_F(Files, TheFirstToDropAClientErasesItsTokens) {
  Orphans orphans;
  reload(orphans, without, true);
  settle(orphans);
  EXPECT_THAT(effective->state->overlay->tokens, IsEmpty());
}

TEST_F(Files, AMarkThatStandsDoomsTheTokenWhenItsLoginReturns) {
  Orphans dropper;
  restart(dropper, without);
  settle(dropper);
  EXPECT_EQ(effective->state->overlay->tokens.size(), 1);
  Orphans later;
  restart(later, with);
  EXPECT_THAT(later.doomed(), ElementsAre(token));
}

TEST_F(Files, AReplicaThatHasTheClientTakesTheMarkOffUntilItIsPutBack) {
  Orphans current;
  Orphans lagging;
  reload(lagging, without, false);
  settle(lagging);
  start(with);
  EXPECT_THAT(marked_in_force(*effective), ElementsAre(token));
  settle(current);
  EXPECT_THAT(effective->state->notes, IsEmpty());

  start(without);
  Orphans caught_up = lagging;
  reload(caught_up, with, false);
  EXPECT_THAT(caught_up.doomed(), IsEmpty());

  start(without);
  settle(lagging, true);
  EXPECT_EQ(effective->state->notes.size(), 1);
}

TEST_F(Files, ADropThatCouldNotBeMarkedStillCounts) {
  Orphans orphans;
  reload(orphans, without, false);
  reload(orphans, with, false);
  EXPECT_THAT(orphans.doomed(), ElementsAre(token));
}

TEST_F(Files, ALiveTokenThatAFileTookOverGoesWhenTheFileWithdrawsIt) {
  const std::string twin = key::token("beta/x-eu-beta", Token::from_secret("", "secret").id());
  put(twin, R"({"verifier": ")" + make_verifier("x-eu-beta", "secret") + R"("})");
  Orphans orphans;
  reload(orphans, with + "tokens = { plain = 'secret' }\n", true);
  reload(orphans, with + "tokens = [{ plain = 'secret' }, { plain = 'next' }]\n", true);
  EXPECT_THAT(orphans.doomed(), IsEmpty());
  reload(orphans, with + "tokens = { plain = 'next' }\n", true);
  EXPECT_THAT(orphans.doomed(), ElementsAre(twin));
}

TEST_F(Files, ALiveClientThatAFileTookOverLosesItsTokensWhenTheFileDropsIt) {
  put(key::client("x-eu-beta"), R"({"name": "x", "vertical": "eu", "tenant": "beta"})");
  Orphans follower;
  reload(follower, without, false);
  EXPECT_THAT(follower.doomed(), IsEmpty());
  start(with);
  Orphans first;
  reload(first, without, true);
  EXPECT_THAT(first.doomed(), ElementsAre(token));
}

/// The files have taken over a live client, which also has a token of its own and a grant.
class TakenOver : public Files {
 protected:
  const std::string twin = key::token("beta/x-eu-beta", Token::from_secret("", "secret").id());
  const std::string grant = key::grant("beta/x-eu-beta", "acme/prod");
  const std::string with_twin = with + "tokens = { plain = 'secret' }\n";

  TakenOver() {
    put(key::client("x-eu-beta"), R"({"name": "x", "vertical": "eu", "tenant": "beta"})");
    put(twin, R"({"verifier": ")" + make_verifier("x-eu-beta", "secret") + R"("})");
    put(grant, R"({"actions": ["consume"]})");
    take_up(holder, with_twin, false);
    write(holder);
  }

  void take_up(Takeovers& replica, const std::string& files, bool is_start) {
    start(files);
    replica.follow(*effective->files->policy, *effective->state, is_start);
  }

  void write(Takeovers& replica, bool may_question = true) {
    Draft draft(effective);
    replica = replica.settle(draft, may_question);
    commit(draft);
  }

  size_t tokens() const { return effective->state->overlay->tokens.size(); }

  Takeovers holder;
  Takeovers starter;
};

TEST_F(TakenOver, ATokenThatAStartLacksIsWithheldAndThenErased) {
  take_up(starter, with, true);
  EXPECT_THAT(starter.withheld(), ElementsAre(twin));
  write(starter);
  write(starter, false);
  EXPECT_EQ(tokens(), 2);
  write(starter);
  EXPECT_EQ(tokens(), 1);
  EXPECT_THAT(starter.withheld(), IsEmpty());
}

TEST_F(TakenOver, AClientThatAStartLacksLosesItsTokensAndGrantsOnce) {
  take_up(starter, without, true);
  EXPECT_THAT(starter.withheld(), testing::UnorderedElementsAre(twin, token, grant));
  write(starter);
  write(starter);
  EXPECT_EQ(tokens(), 0);
  EXPECT_THAT(effective->state->overlay->grants, IsEmpty());

  put(token, "{}");
  Takeovers later;
  take_up(later, without, true);
  EXPECT_THAT(later.withheld(), IsEmpty());
}

TEST_F(TakenOver, ReplicasWhoseFilesLagEraseNothingWhileAnotherAnswers) {
  Takeovers other;
  for (Takeovers* lagging : {&starter, &other}) take_up(*lagging, without, true);
  for (int round = 0; round < 3; ++round) {
    write(starter);
    write(other);
    write(holder, false);
  }
  EXPECT_EQ(tokens(), 2);
  take_up(starter, with_twin, false);
  EXPECT_THAT(starter.withheld(), IsEmpty());

  write(other);
  write(starter, false);
  write(other);
  EXPECT_EQ(tokens(), 2) << "the one that has caught up answers too";
}

TEST_F(TakenOver, TwoThatLackItDoNotKeepEachOtherFromErasing) {
  Takeovers other;
  for (Takeovers* replica : {&starter, &other}) take_up(*replica, without, true);
  for (Takeovers* replica : {&starter, &other, &starter, &other}) write(*replica);
  EXPECT_EQ(tokens(), 0);
  EXPECT_THAT(other.withheld(), IsEmpty());
  EXPECT_THAT(effective->state->notes, IsEmpty());
}

TEST_F(TakenOver, AReplicaThatRanBeforeTheTakeoverKeepsTheLiveRecords) {
  take_up(starter, without, false);
  EXPECT_THAT(starter.withheld(), IsEmpty());
  write(starter);
  write(starter);
  EXPECT_EQ(tokens(), 2);
}

TEST_F(TakenOver, AReloadThatDropsItEndsTheNotes) {
  EXPECT_EQ(effective->state->notes.size(), 2);
  take_up(holder, without, false);
  write(holder);
  write(holder);
  EXPECT_THAT(effective->state->notes, IsEmpty());
}

TEST_F(Files, AnOutlineOfAnySizeComesBackFromTheState) {
  std::string adopted;
  for (int index = 0; index < 30'000; ++index) adopted += "'legacy-é-" + std::to_string(index) + "',";
  start(
      "[unowned]\ngroups = ['u', 'v']\n[namespace.'acme/prod']\nprefix = 'a.'\napp_id = 'i'\nlocal_names = "
      "['db.*']\n"
      "topic_aliases = { r = 'beta/eu/rates' }\npins = { p = 'q' }\nadopt.groups = [" +
      adopted + "]\n" + with + "grants = { 'acme/*' = ['consume'], 'acme/prod/r*' = ['produce'] }\n");
  const Policy& policy = *effective->files->policy;
  const PolicySpec spec = policy.copy_spec();
  Draft draft(effective);
  record_outline(draft, outline_of(policy));
  EXPECT_GT(draft.records().size(), 2);
  const PolicySpec read = read_outline(recorded_outline(draft.state()), spec);
  EXPECT_EQ(outline_of(Policy(read)), outline_of(policy));
  EXPECT_EQ(read.namespaces.front().adopt, spec.namespaces.front().adopt);
  EXPECT_EQ(read.namespaces.front().topic_aliases, spec.namespaces.front().topic_aliases);
  EXPECT_EQ(read.clients.back().grants.back().target(), spec.clients.back().grants.back().target());

  record_outline(draft, "{}");
  EXPECT_EQ(recorded_outline(draft.state()), "{}");
  EXPECT_THROW(read_outline("{}", spec), std::runtime_error);
}

}  // namespace
}  // namespace tenantry
