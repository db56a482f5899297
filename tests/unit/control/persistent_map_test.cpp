#include "base/persistent_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

namespace tenantry {
namespace {

using Model = std::map<int, int, std::less<>>;

TEST(PersistentMap, EveryVersionMatchesAPlainMap) {
  std::mt19937 random(1);
  std::vector<std::pair<PersistentMap<int, int>, Model>> versions(1);
  for (int step = 0; step < 1'500; ++step) {
    auto [map, model] = versions.back();
    const auto key = static_cast<int>(random() % 80);
    if (random() % 3 == 0) {
      map.erase(key);
      model.erase(key);
    } else {
      map.insert_or_assign(key, model[key] = static_cast<int>(random() % 3));
    }
    if (step % 400 == 0) map = PersistentMap<int, int>(model);
    ASSERT_EQ(map.size(), model.size());
    ASSERT_EQ(Model(map.lower_bound(key), map.end()), Model(model.lower_bound(key), model.end()));
    ASSERT_EQ(map.find(key) != map.end(), model.contains(key));

    const auto& [old_map, old_model] = versions[random() % versions.size()];
    ASSERT_TRUE(std::ranges::equal(old_map, old_model));
    ASSERT_EQ(map == old_map, model == old_model);
    Model patched = old_model;
    map.for_each_change_since(old_map, [&](int changed, const int* was, const int* is) {
      EXPECT_EQ(was != nullptr, patched.erase(changed) > 0);
      EXPECT_TRUE(was == nullptr || is == nullptr || *was != *is);
      if (is != nullptr) patched[changed] = *is;
    });
    ASSERT_EQ(patched, model);
    versions.emplace_back(map, model);
  }
}

struct CountedKey {
  static inline size_t comparisons = 0;
  int number;

  bool operator<(const CountedKey& other) const {
    ++comparisons;
    return number < other.number;
  }
};

TEST(PersistentMap, StaysShallowAndSkipsWhatTwoVersionsShare) {
  PersistentMap<CountedKey, int> map;
  for (int number = 0; number < 5'000; ++number) map.insert_or_assign({number}, 0);
  for (const int number : {0, 2'500, 4'999}) {
    CountedKey::comparisons = 0;
    PersistentMap<CountedKey, int> next = map;
    next.erase({number});
    std::vector<int> changed;
    next.for_each_change_since(map, [&](const CountedKey& key, const int* /*was*/, const int* /*is*/) {
      changed.push_back(key.number);
    });
    EXPECT_EQ(changed, std::vector{number});
    EXPECT_LT(CountedKey::comparisons, 250);
  }
}

}  // namespace
}  // namespace tenantry
