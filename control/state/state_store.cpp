#include "control/state/state_store.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "http/api_error.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto change_limit = 25s;
/// Reading takes far less, unless a writer has died with its transaction open.
constexpr auto usual_reading_limit = 2s;
constexpr auto reading_limit = 8s;
/// Under the state topic's max.message.bytes, with room for the batch around it.
constexpr size_t largest_record = 900'000;

void log_new(const std::vector<std::string>& lines, const std::vector<std::string>& known,
             std::string_view lead) {
  const std::set<std::string_view> logged(known.begin(), known.end());
  for (const std::string& line : lines) {
    if (!logged.contains(line)) spdlog::warn("{}{}", lead, line);
  }
}

void log_new(const std::vector<Fault>& faults, const std::vector<Fault>& known, std::string_view lead) {
  for (const Fault& fault : added_faults(faults, known)) spdlog::warn("{}{}", lead, fault.message);
}

void check_sizes(const std::vector<StateRecord>& records) {
  for (const StateRecord& record : records) {
    if (record.value && record.key.size() + record.value->size() > largest_record) {
      throw ApiError(Status::too_large,
                     fmt::format("a live object may take {} bytes, and this takes more", largest_record),
                     no_tenant());
    }
  }
}

/// Trying again is for a writer that was fenced. With the cluster down it would only hold other changes up.
bool answers(StateLog& log) {
  try {
    log.find_end();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// Writers that fence each other in step would never finish.
void back_off(int failures) {
  std::random_device random;
  const int most_ms = 100 << std::min(failures, 4);
  std::this_thread::sleep_for(std::chrono::milliseconds(std::uniform_int_distribution(0, most_ms)(random)));
}

}  // namespace

StateStore::StateStore(const std::shared_ptr<const Config>& files, std::unique_ptr<StateLog> log)
    : config_(files->state),
      effective_(
          std::make_shared<const EffectiveConfig>(EffectiveConfig{.files = files,
                                                                  .state = std::make_shared<const State>(),
                                                                  .declared = files->policy,
                                                                  .config = files})),
      log_(std::move(log)) {}

void StateStore::start(Publish publish, const std::function<void()>& on_read) {
  publish_ = std::move(publish);
  if (log_)
    log_->start([this](std::shared_ptr<const State> state) { install(nullptr, std::move(state)); }, on_read);
}

void StateStore::open() {
  install(nullptr, nullptr, true);
}

void StateStore::hold_back(std::string reason) {
  const std::lock_guard lock(mutex_);
  held_back_ = std::move(reason);
}

std::string StateStore::fault() const {
  if (std::string why = reading_fault(); !why.empty()) return why;
  const std::lock_guard lock(mutex_);
  return published_ ? "" : held_back_;
}

std::shared_ptr<const EffectiveConfig> StateStore::effective() const {
  const std::lock_guard lock(mutex_);
  return effective_;
}

bool StateStore::has_published() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

void StateStore::require_state() const {
  if (!config_) {
    throw ApiError(
        Status::conflict,
        "live changes and topic records are off; add a [state] table to the policy file, and restart",
        no_tenant());
  }
}

void StateStore::replace_files(std::shared_ptr<const Config> files) {
  install(std::move(files), nullptr);
}

void StateStore::withhold(std::set<std::string> keys) {
  const std::lock_guard one_at_a_time(installing_);
  withheld_ = std::move(keys);
}

void StateStore::drop_outdated_writer() {
  if (const auto held = try_lock_writer(0s)) log_->drop_outdated_writer();
}

void StateStore::end_throttles() {
  std::unique_lock one_at_a_time(installing_);
  std::vector<std::string> ended = throttle_times_.ended(Clock::now());
  one_at_a_time.unlock();
  const std::shared_ptr<const State> state = effective()->state;
  std::erase_if(ended, [&](const std::string& key) { return !state->overlay->restrictions.contains(key); });
  if (ended.empty()) return;
  install(nullptr, nullptr);
  for (const std::string& key : ended) {
    const Restriction& throttle = state->overlay->restrictions.at(key);
    spdlog::info("the throttle on {} of {} is over", throttle.key, throttle.target);
  }
}

void StateStore::erase_ended_throttles() {
  const auto ended = [this] {
    const std::lock_guard one_at_a_time(installing_);
    return throttle_times_.surely_ended(Clock::now());
  };
  if (ended().empty()) return;
  // Asked again once the state has been read to its end, since one may have been imposed anew.
  change([&](Draft& draft) {
    for (const std::string& key : ended()) draft.erase(key);
  });
}

/// What is null stays as it is.
void StateStore::install(std::shared_ptr<const Config> files, std::shared_ptr<const State> state,
                         bool opens) {
  const std::lock_guard one_at_a_time(installing_);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const EffectiveConfig> before = effective_;
  const std::shared_ptr<const EffectiveConfig> expected = expected_;
  const bool was_published = published_;
  lock.unlock();
  const bool publishes = was_published || opens;
  if (!files) files = before->files;
  if (state) {
    throttle_times_.follow(*state, Clock::now(), std::chrono::system_clock::now());
    read_ = state;
  }
  state = read_ ? read_ : before->state;
  if (const std::vector<std::string> ended = throttle_times_.ended(Clock::now());
      !withheld_.empty() || !ended.empty()) {
    State rest = *state;
    for (const std::string& key : ended) rest.apply({key, std::nullopt});
    for (const std::string& key : withheld_) rest.apply({key, std::nullopt});
    state = std::make_shared<const State>(std::move(rest));
  }
  const bool is_expected =
      expected && expected->files == files && *expected->state->overlay == *state->overlay;
  auto next = std::make_shared<const EffectiveConfig>(
      make_effective_config(std::move(files), std::move(state), (is_expected ? expected : before).get()));
  if (publishes && (!was_published || next->config != before->config)) publish_(next->config);
  log_new(next->faults, before->faults, "a live change is left out: ");
  log_new(next->warnings, before->warnings, "");
  log_new(next->clashes, before->clashes, "the record wins: ");
  lock.lock();
  effective_ = std::move(next);
  published_ = publishes;
}

std::shared_ptr<void> StateStore::try_lock_writer(Clock::duration limit) {
  std::unique_lock lock(mutex_);
  if (!writer_unlocked_.wait_for(lock, limit, [this] { return !is_writing_; })) return nullptr;
  is_writing_ = true;
  lock.unlock();
  return {this, [this](StateStore* /*store*/) {
            const std::lock_guard relock(mutex_);
            is_writing_ = false;
            expected_.reset();
            writer_unlocked_.notify_one();
          }};
}

std::shared_ptr<void> StateStore::lock_writer() {
  require_state();
  std::shared_ptr<void> held = try_lock_writer(change_limit);
  if (!held) {
    throw std::runtime_error(fmt::format(
        "other changes to the state on cluster {} are holding this one up; try again", config_->cluster));
  }
  return held;
}

/// Gives the log's end.
int64_t StateStore::catch_up() {
  if (const std::string why = reading_fault(); !why.empty()) throw std::runtime_error(why);
  log_->drop_outdated_writer();
  try {
    const int64_t end = log_->find_end();
    return log_->reaches(end, usual_reading_limit) ? end : become_writer();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("cannot reach the state on cluster {}: {}", config_->cluster, error.what()));
  }
}

int64_t StateStore::become_writer() {
  written_end_ = -1;
  log_->open_writer();
  const int64_t end = log_->find_end();
  if (!log_->reaches(end, reading_limit)) {
    const std::string why = reading_fault();
    throw std::runtime_error(why.empty() ? "the state topic could not be read to its end" : why);
  }
  written_end_ = end;
  return end;
}

std::shared_ptr<const EffectiveConfig> StateStore::latest() {
  const auto held = lock_writer();
  catch_up();
  return effective();
}

void StateStore::change(const Edit& edit) {
  const auto held = lock_writer();
  const Clock::time_point deadline = Clock::now() + change_limit;
  int64_t end = catch_up();
  while (Clock::now() < deadline) {
    Draft draft(effective());
    edit(draft);
    check_sizes(draft.records());
    if (draft.records().empty() || commit(draft, end, deadline)) return;
  }
  throw std::runtime_error("other changes keep coming before this one; try again");
}

/// False if another change has come first. Keeps `end` up to date.
bool StateStore::commit(const Draft& draft, int64_t& end, Clock::time_point deadline) {
  {
    const std::lock_guard lock(mutex_);
    expected_ = draft.known_outcome();
  }
  const std::string change_id = random_token();
  bool in_doubt = false;
  for (int failures = 0;; ++failures) {
    try {
      // Fencing also settles a commit that was left in doubt.
      if (!log_->has_writer() || end != written_end_) end = become_writer();
      if (std::exchange(in_doubt, false) && log_->has_read(change_id)) return true;
      if (effective().get() != &draft.before()) return false;
      in_doubt = true;
      written_end_ = log_->commit(draft.records(), change_id);
      if (log_->reaches(written_end_, reading_limit)) return true;
      break;
    } catch (const std::runtime_error& error) {
      spdlog::debug("a write to the state failed: {}", error.what());
      if (Clock::now() > deadline || !reading_fault().empty() || !answers(*log_)) {
        throw std::runtime_error(fmt::format("cannot write the state on cluster {}{}: {}", config_->cluster,
                                             in_doubt ? ", and the change may or may not have been made" : "",
                                             error.what()));
      }
    }
    back_off(failures);
  }
  const std::string why = reading_fault();
  throw std::runtime_error("the change is recorded, but is not in force on this replica yet" +
                           (why.empty() ? "" : ": " + why));
}

void StateStore::stop() {
  if (log_) log_->stop();
}

}  // namespace tenantry
