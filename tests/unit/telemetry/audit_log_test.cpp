#include "telemetry/audit_log.h"

#include <gmock/gmock.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/descriptor.h"

namespace tenantry {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Stands in for a disk that can fill up or hang.
struct Disk {
  void set(int new_error, bool new_hangs = false) {
    const std::lock_guard lock(mutex);
    error = new_error;
    hangs = new_hangs;
    changed.notify_all();
  }
  std::vector<nlohmann::json> written() {
    const std::lock_guard lock(mutex);
    return lines;
  }

  std::mutex mutex;
  std::condition_variable changed;
  int error = 0;
  bool hangs = false;
  std::vector<nlohmann::json> lines;
};

class DiskSink final : public AuditSink {
 public:
  explicit DiskSink(std::shared_ptr<Disk> disk) : disk_(std::move(disk)) {}

  int open(const std::optional<AuditConfig>& /*config*/) override { return 0; }
  int write(std::string_view line) override {
    std::unique_lock lock(disk_->mutex);
    disk_->changed.wait(lock, [&] { return !disk_->hangs; });
    if (disk_->error == 0) disk_->lines.push_back(nlohmann::json::parse(line));
    return disk_->error;
  }
  int check() override {
    const std::lock_guard lock(disk_->mutex);
    return disk_->error;
  }
  std::string describe(int error) const override { return describe_errno(error); }

 private:
  std::shared_ptr<Disk> disk_;
};

class AuditLogTest : public testing::Test {
 protected:
  AuditLogTest() {
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("test", ordinary_log));
    std::string pattern = testing::TempDir() + "audit-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~AuditLogTest() override { std::filesystem::remove_all(folder); }

  void open_on_disk(int64_t lines_per_second = 1'000'000) {
    AuditConfig config;
    config.lines_per_second = lines_per_second;
    log.open(config, std::make_unique<DiskSink>(disk));
  }
  void open_file() {
    AuditConfig config;
    config.file = folder / "audit.jsonl";
    log.open(config);
  }

  void change(std::string_view login) { log.audit_operator({.event = "admin_change", .login = login}); }

  std::vector<std::string> logins_on_disk(std::string_view event) {
    std::vector<std::string> logins;
    for (const nlohmann::json& line : disk->written()) {
      if (line["event"] == event) logins.push_back(line["login"]);
    }
    return logins;
  }
  std::vector<std::string> logins_in(const char* name) const {
    std::vector<std::string> logins;
    std::ifstream file(folder / name);
    for (std::string line; std::getline(file, line);) logins.push_back(nlohmann::json::parse(line)["login"]);
    return logins;
  }

  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> ordinary_log =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
  std::shared_ptr<Disk> disk = std::make_shared<Disk>();
  std::filesystem::path folder;
  AuditLog log;
};

TEST_F(AuditLogTest, ALineIsJsonInAsciiWithATime) {
  open_file();
  change("a\nb\xe2\x80\xa8\xff");
  std::string line;
  std::getline(std::ifstream(folder / "audit.jsonl"), line);
  EXPECT_THAT(line, testing::ContainsRegex(R"(^\{"time":"[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z","event")"));
  EXPECT_THAT(line, HasSubstr(R"("login":"a\nb\u2028\ufffd")"));
  EXPECT_THAT(ordinary_log->last_formatted(), IsEmpty());
}

TEST_F(AuditLogTest, OnAFullDiskAnOperatorsLineWaitsAndGoesToTheOrdinaryLogToo) {
  open_on_disk();
  disk->set(ENOSPC);
  EXPECT_THAT(log.check(), HasSubstr("No space"));
  change("first");
  EXPECT_TRUE(log.is_failing());
  EXPECT_THAT(ordinary_log->last_formatted(), Contains(HasSubstr(R"("login":"first")")));
  disk->set(0);
  change("second");
  EXPECT_THAT(logins_on_disk("admin_change"), ElementsAre("first", "second"));
  EXPECT_EQ(log.check(), "");
  EXPECT_THAT(ordinary_log->last_formatted(), Not(Contains(HasSubstr("second"))));
}

TEST_F(AuditLogTest, ClientsCannotPushAnOperatorsLineOutOfTheQueue) {
  open_on_disk();
  disk->set(ENOSPC);
  const std::string text(1000, 'x');
  constexpr size_t sent = 1500;
  for (size_t count = 0; count < sent; ++count)
    log.audit({.event = "login", .login = text, .name = text, .error = text, .reason = text});
  const uint64_t dropped = log.dropped_lines();
  EXPECT_GT(dropped, 0U);
  EXPECT_TRUE(log.has_room());
  change("operator");
  disk->set(0);
  while (!log.check().empty()) continue;  // each waits for the writer
  log.report_dropped();
  while (!log.check().empty()) continue;
  EXPECT_THAT(logins_on_disk("admin_change"), ElementsAre("operator"));
  EXPECT_EQ(logins_on_disk("login").size() + dropped, sent);
  EXPECT_EQ(disk->written().back()["count"], dropped);
}

TEST_F(AuditLogTest, OneNamespacesRateIsNotAnothersNorAnOperators) {
  open_on_disk(5);
  for (int count = 0; count < 100; ++count) log.audit({.event = "login", .login = "loud", .home = "a/b"});
  log.audit({.event = "login", .login = "quiet", .home = "c/d"});
  for (int count = 0; count < 20; ++count) change("operator");
  EXPECT_THAT(logins_on_disk("login"), Contains("quiet"));
  EXPECT_GT(log.dropped_lines(), 50U);
  EXPECT_EQ(logins_on_disk("admin_change").size(), 20U);
}

TEST_F(AuditLogTest, AWriteThatHangsHoldsUpNoCaller) {
  open_on_disk();
  disk->set(0, true);
  change("operator");
  log.audit({.event = "login", .login = "client"});
  EXPECT_THAT(log.check(), HasSubstr("does not return"));
  EXPECT_THAT(ordinary_log->last_formatted(), Contains(HasSubstr(R"("login":"operator")")));
  disk->set(0);
}

TEST_F(AuditLogTest, AWriteThatHangsShowsThoughNobodyWaitsForIt) {
  open_on_disk();
  disk->set(0, true);
  log.audit({.event = "login", .login = "client"});
  for (int tries = 0; tries < 300 && !log.is_failing(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_TRUE(log.is_failing());
  disk->set(0);
}

TEST_F(AuditLogTest, RotationSplitsTheLinesWhereItWasAsked) {
  open_file();
  log.audit({.event = "login", .login = "before"});
  std::filesystem::rename(folder / "audit.jsonl", folder / "old.jsonl");
  log.reopen();
  change("after");
  EXPECT_THAT(logins_in("old.jsonl"), ElementsAre("before"));
  EXPECT_THAT(logins_in("audit.jsonl"), ElementsAre("after"));
}

TEST_F(AuditLogTest, WithItsFolderGoneLinesWaitUntilItIsBack) {
  open_file();
  std::filesystem::remove_all(folder);
  EXPECT_THAT(log.check(), HasSubstr("No such file"));
  change("meanwhile");
  std::filesystem::create_directory(folder);
  change("after");
  EXPECT_THAT(logins_in("audit.jsonl"), ElementsAre("meanwhile", "after"));
}

}  // namespace
}  // namespace tenantry
