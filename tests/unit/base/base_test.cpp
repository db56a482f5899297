#include <gmock/gmock.h>
#include <pthread.h>

#include <array>
#include <stdexcept>

#include "base/json_limits.h"
#include "base/text.h"
#include "base/thread.h"

namespace tenantry {
namespace {

TEST(Thread, HasItsNameAndOutlivesAnException) {
  std::array<char, 16> name{};
  start_thread("a-name-that-is-too-long", [&] {
    pthread_getname_np(pthread_self(), name.data(), name.size());
    throw std::bad_alloc();
  }).join();
  EXPECT_STREQ(name.data(), "a-name-that-is-");
}

TEST(Thread, AServiceRunsAgainUntilItReturnsOrIsStopped) {
  int runs = 0;
  start_service_thread("flaky", [&](const std::stop_token&) {
    if (++runs == 1) throw std::logic_error("once");
  }).join();
  EXPECT_EQ(runs, 2);
  const std::jthread stopped =
      start_service_thread("broken", [](const std::stop_token&) { throw std::logic_error("always"); });
}

TEST(Text, HexGoesBothWays) {
  const std::string bytes("\0\x7f\x80\xff", 4);
  EXPECT_EQ(to_hex(bytes), "007f80ff");
  EXPECT_EQ(from_hex("007F80ff"), bytes);
  EXPECT_EQ(from_hex(""), "");
  for (const char* bad : {"0", "0g", "-1", " 1", "0x"}) EXPECT_FALSE(from_hex(bad)) << bad;
}

TEST(JsonLimits, EachLimitIsExact) {
  const char* text = R"({"a": [1, {}], "b": "[[[{:,"})";
  EXPECT_EQ(find_json_excess(text, {.depth = 3, .values = 7, .keys = 2}), JsonExcess::none);
  EXPECT_EQ(find_json_excess(text, {.depth = 2}), JsonExcess::depth);
  EXPECT_EQ(find_json_excess(text, {.values = 6}), JsonExcess::values);
  EXPECT_EQ(find_json_excess(text, {.keys = 1}), JsonExcess::keys);
  EXPECT_EQ(find_json_excess("x[[[", {.depth = 1}), JsonExcess::none);
}

}  // namespace
}  // namespace tenantry
