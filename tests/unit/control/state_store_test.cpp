// The state store of two replicas, over a log in memory that fences writers as Kafka does.
#include "control/state/state_store.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "control/policy/survey.h"
#include "control/state/state_replay.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

struct MemoryTopic {
  std::vector<StateRecord> records;  // by offset
  std::set<std::string> change_ids;
  int64_t first_offset = 0;
  int epoch = 0;
  bool is_down = false;
};

/// It reads only when it is asked to, so a replica lags until it needs the latest state.
class MemoryLog final : public StateLog {
 public:
  explicit MemoryLog(MemoryTopic& topic) : topic_(topic) {}

  void start(Listener listener, std::function<void()> on_ready) override {
    listener_ = std::move(listener);
    read_again();
    if (fault_.empty()) on_ready();
  }
  void stop() override {}
  std::string fault() const override { return fault_; }
  std::optional<StateAge> age() const override { return std::nullopt; }

  int64_t find_end() override {
    if (topic_.is_down) throw std::runtime_error("no broker answers");
    return std::ssize(topic_.records);
  }

  bool reaches(int64_t /*end*/, Clock::duration /*limit*/) override {
    for (; position_ < find_end(); ++position_)
      replay_.take(topic_.records.at(static_cast<size_t>(position_)), position_);
    StateReplay::Result result = replay_.reach(position_);
    fault_ = result.fault;
    if (result.state) listener_(std::move(result.state));
    return fault_.empty();
  }

  bool has_read(const std::string& change_id) const override { return topic_.change_ids.contains(change_id); }
  void open_writer() override { epoch_ = ++topic_.epoch; }
  bool has_writer() const override { return epoch_ != 0; }
  void drop_outdated_writer() override {}

  int64_t commit(const std::vector<StateRecord>& records, const std::string& change_id) override {
    const int epoch = std::exchange(epoch_, 0);
    if (before_commit) std::exchange(before_commit, nullptr)();
    if (epoch != topic_.epoch) throw std::runtime_error("fenced");
    topic_.records.insert(topic_.records.end(), records.begin(), records.end());
    topic_.change_ids.insert(change_id);
    if (after_commit) std::exchange(after_commit, nullptr)();
    epoch_ = epoch;
    return find_end();
  }

  void read_again() {
    position_ = topic_.first_offset;
    replay_.restart(position_);
    reaches(find_end(), {});
  }

  // Each runs once, and may throw.
  std::function<void()> before_commit;
  std::function<void()> after_commit;

 private:
  MemoryTopic& topic_;
  StateReplay replay_{StateConfig{.cluster = "near"}};
  Listener listener_;
  std::string fault_;
  int64_t position_ = 0;
  int epoch_ = 0;
};

struct Replica {
  Replica(const std::shared_ptr<const Config>& files, MemoryTopic& topic)
      : Replica(files, std::make_unique<MemoryLog>(topic)) {}
  Replica(const std::shared_ptr<const Config>& files, std::unique_ptr<MemoryLog> owned)
      : log(*owned), store(files, std::move(owned)) {
    store.start([this](const std::shared_ptr<const Config>& config) { published.push_back(config); },
                [this] { store.open(); });
  }

  void add(const std::string& space) {
    store.change([&](Draft& draft) {
      ++edits;
      if (draft.before().policy().find_namespace(space) != nullptr)
        throw ApiError(Status::conflict, "it exists");
      draft.put(key::space(space), "{}");
    });
  }

  bool serves(const std::string& space) const {
    return published.back()->policy->find_namespace(space) != nullptr;
  }

  std::vector<std::shared_ptr<const Config>> published;
  int edits = 0;
  MemoryLog& log;
  StateStore store;
};

class Store : public Registry {
 protected:
  std::shared_ptr<const Config> load_files() {
    start();
    return effective->files;
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> written;
    written.reserve(topic.records.size());
    for (const StateRecord& record : topic.records) written.push_back(record.key);
    return written;
  }

  MemoryTopic topic;
  std::shared_ptr<const Config> files = load_files();
  Replica one{files, topic};
  Replica other{files, topic};
};

TEST_F(Store, AChangeSeesEveryEarlierOneAndIsInForceWhenItReturns) {
  one.add("t/a");
  EXPECT_TRUE(one.serves("t/a"));
  EXPECT_FALSE(other.serves("t/a"));
  EXPECT_THROW(other.add("t/a"), ApiError);
  EXPECT_TRUE(other.serves("t/a"));
  one.add("t/b");
  EXPECT_EQ(topic.epoch, 1);
}

TEST_F(Store, AFencedChangeIsEditedAgainOnTheNewState) {
  one.log.before_commit = [&] { other.add("t/b"); };
  one.add("t/a");
  EXPECT_EQ(one.edits, 2);
  EXPECT_THAT(keys(), ElementsAre("namespace/t/b", "namespace/t/a"));
}

TEST_F(Store, OfTwoClashingChangesExactlyOneIsMade) {
  one.log.before_commit = [&] { other.add("t/a"); };
  EXPECT_THAT([&] { one.add("t/a"); }, ThrowsMessage<ApiError>(HasSubstr("it exists")));
  EXPECT_THAT(keys(), ElementsAre("namespace/t/a"));
}

TEST_F(Store, AFailedCommitIsSentAgain) {
  one.log.before_commit = [] { throw std::runtime_error("timed out"); };
  one.add("t/a");
  EXPECT_EQ(one.edits, 1);
  EXPECT_THAT(keys(), ElementsAre("namespace/t/a"));
}

TEST_F(Store, ACommitWhoseAnswerIsLostIsNeitherRepeatedNorRefused) {
  one.log.after_commit = [&] {
    other.add("t/b");
    throw std::runtime_error("timed out");
  };
  one.add("t/a");
  EXPECT_THAT(keys(), ElementsAre("namespace/t/a", "namespace/t/b"));
  EXPECT_TRUE(one.serves("t/a"));
}

TEST_F(Store, ACommitThatCannotBeConfirmedSaysSo) {
  one.log.after_commit = [&] {
    topic.is_down = true;
    throw std::runtime_error("timed out");
  };
  EXPECT_THAT([&] { one.add("t/a"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("may or may not have been made")));
  EXPECT_THAT([&] { one.add("t/b"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("cannot reach the state")));
  topic.is_down = false;
  one.add("t/b");
  EXPECT_THAT(keys(), ElementsAre("namespace/t/a", "namespace/t/b"));
}

TEST_F(Store, APurgedTopicLeavesTheLastPolicyInForceAndTakesNoChange) {
  one.add("t/a");
  one.add("t/b");
  topic.first_offset = 1;
  one.log.read_again();
  EXPECT_THAT(one.store.fault(), HasSubstr("purged up to offset 1"));
  EXPECT_TRUE(one.serves("t/a"));
  EXPECT_THAT([&] { one.add("t/c"); }, ThrowsMessage<std::runtime_error>(HasSubstr("purged")));

  const Replica starting(files, topic);
  EXPECT_THAT(starting.store.fault(), HasSubstr("purged"));
  EXPECT_THAT(starting.published, IsEmpty());
}

TEST_F(Store, ATopicThatLostItsLatestRecordsBringsNothingBack) {
  one.add("t/a");
  one.store.change([](Draft& draft) { draft.erase(key::space("t/a")); });
  topic.records.pop_back();
  one.log.read_again();
  EXPECT_THAT(one.store.fault(), HasSubstr("lost its latest records"));

  // Other changes then take the lost offsets.
  other.add("t/b");
  other.add("t/c");
  one.log.read_again();
  EXPECT_THAT(one.store.fault(), HasSubstr("lost its latest records"));
  EXPECT_FALSE(one.serves("t/a"));
}

TEST_F(Store, ARevocationGoesThroughWhileAnotherChangeWaitsForTheClusters) {
  const std::string token = key::token("acme/app-prod-acme", "1");
  const auto has_token = [&] {
    return !one.published.back()->policy->find_client("app-prod-acme")->tokens.empty();
  };
  const auto change = [&](const StateStore::Edit& edit, const TakeSurvey& take_survey) {
    return commit_checked(one.store, take_survey, [&](Draft draft, const Survey* survey) {
      edit(draft);
      return check_policy_change(draft, files, survey, {});
    });
  };
  const TakeSurvey never = [](const std::shared_ptr<const State>& /*known*/) -> Survey {
    throw std::logic_error("this change needs no survey");
  };
  change(
      [&](Draft& draft) {
        draft.put(token, R"({"verifier": ")" + make_verifier("app-prod-acme", "s") + R"("})");
      },
      never);
  ASSERT_TRUE(has_token());

  const AcceptedChange adoption =
      change([](Draft& draft) { draft.put(key::space("t/a"), R"({"adopt": {"groups": ["g"]}})"); },
             [&](std::shared_ptr<const State> known) {
               change([&](Draft& draft) { draft.erase(token); }, never);
               EXPECT_FALSE(has_token());
               return Survey{.inventory = {.known = std::move(known)}};
             });
  EXPECT_THAT(keys(), ElementsAre(token, token, "namespace/t/a"));
  EXPECT_FALSE(has_token());
  EXPECT_EQ(one.published.back(), adoption.after->config) << "it was composed twice";
}

TEST_F(Store, AWithheldRecordHasNoEffectAndATopicRecordPublishesNothing) {
  one.add("t/a");
  one.store.withhold({key::space("t/a")});
  one.add("t/b");
  EXPECT_FALSE(one.serves("t/a"));
  one.store.withhold({});
  one.add("t/c");
  const size_t count = one.published.size();
  one.store.change([](Draft& draft) { draft.put(key::topic("t.b.x"), object_for(TopicRecord{"t/b", "x"})); });
  EXPECT_EQ(one.published.size(), count);
}

}  // namespace
}  // namespace tenantry
