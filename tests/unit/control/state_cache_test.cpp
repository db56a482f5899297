#include "control/state/state_cache.h"

#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct StateCache : PolicyFiles {
  StateCache() {
    saved.records.insert_or_assign(key::note("not UTF-8: \xff"), wrap_object(object_for_note("kept")));
    write_state_cache(config, saved);
  }

  std::string refusal_at(WallTime time) const {
    try {
      return *read_state_cache(config, kafka, time).replay().notes.get("not UTF-8: \xff");
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  WallTime now = std::chrono::system_clock::now();
  StateConfig config{.cache = directory / "state"};
  ClusterConfig kafka{"main", {{"new", 9092}, {"old", 9092}}};
  CachedState saved{{"old:9092"}, "id", now};
};

TEST_F(StateCache, OpensOnlyWithinItsAgeForItsOwnClusterAndOwner) {
  EXPECT_EQ(refusal_at(now + 23h), "kept");
  EXPECT_THAT(refusal_at(now + 25h), HasSubstr("too old"));
  EXPECT_THAT(refusal_at(now - 1h), HasSubstr("its age is unknown"));
  kafka.bootstrap.pop_back();
  EXPECT_THAT(refusal_at(now), HasSubstr("another deployment's"));
  std::filesystem::permissions(config.cache, std::filesystem::perms::all);
  EXPECT_THAT(refusal_at(now), HasSubstr("anybody may write it"));
}

TEST_F(StateCache, EveryCutAndEveryChangedByteIsNoticed) {
  std::ifstream file(config.cache, std::ios::binary);
  const std::string whole(std::istreambuf_iterator<char>(file), {});
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(~changed[at]);
    for (const std::string& damaged : {whole.substr(0, at), changed}) {
      write("state", damaged);
      EXPECT_THAT(refusal_at(now), HasSubstr("it is damaged")) << at;
    }
  }
}

TEST_F(StateCache, OneThatCannotBeReplacedIsRemoved) {
  // No file can be made beside one whose name is as long as names go.
  const std::filesystem::path old = std::exchange(config.cache, directory / std::string(255, 's'));
  std::filesystem::rename(old, config.cache);
  StateCacheWriter(config).replace(saved);
  EXPECT_THAT(refusal_at(now), HasSubstr("No such file"));
}

}  // namespace
}  // namespace tenantry
