#include "control/policy/file_changes.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/thread.h"
#include "control/policy/file_record.h"
#include "control/policy/survey.h"
#include "control/topics/rescan.h"
#include "http/api_error.h"
#include "tenancy/changes/revocation.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 200ms;
constexpr auto retry_interval = 5s;
/// A mark that another replica took off is put back, for when that one has stopped.
constexpr auto mark_interval = 5s;
/// For a running replica to take a mark off.
constexpr auto objection_time = 3s;
/// A reload's verdict waits this long for its records, so that a restart right after it finds them.
constexpr auto recording_limit = 2s;

std::shared_ptr<const Config> with_policy(Config config, PolicySpec spec) {
  config.policy = std::make_shared<const Policy>(std::move(spec));
  return std::make_shared<const Config>(std::move(config));
}

std::set<std::string> live_namespaces_in(const EffectiveConfig& effective) {
  std::set<std::string> ids;
  for (const auto& [id, object] : effective.state->overlay->namespaces) ids.insert(id);
  for (const Client& client : effective.declared->clients()) {
    if (client.declared_in.empty()) ids.insert(client.home);
  }
  return ids;
}

/// Counts the reloads that dropped a client or a namespace. A replica that has made fewer is following.
constexpr std::string_view drops_note = "files/drops";

int64_t drops_in(const State& state) {
  int64_t drops = 0;
  if (const std::string* note = state.notes.get(drops_note))
    std::from_chars(note->data(), note->data() + note->size(), drops);
  return drops;
}

bool drops_something(const Policy& before, const Policy& after) {
  return std::ranges::any_of(
             before.clients(),
             [&](const Client& client) { return after.find_client(client.login()) == nullptr; }) ||
         std::ranges::any_of(before.spec().namespaces, [&](const Namespace& space) {
           return after.find_namespace(space.id()) == nullptr;
         });
}

bool has_aliases(const Policy& policy) {
  return std::ranges::any_of(policy.spec().namespaces,
                             [](const Namespace& space) { return !space.topic_aliases.empty(); });
}

/// What can be checked without knowing the policy that was in force. One cluster that answers will do, since
/// a far site must be able to start while the near one is down.
std::string find_hiding_aliases(const std::shared_ptr<const EffectiveConfig>& effective, AdminPool& admins) {
  if (!has_aliases(effective->policy())) return "";
  const TopicInventory inventory = take_inventory(admins, effective->state, {});
  if (inventory.topics.empty())
    throw std::runtime_error("cannot check whether an alias hides a topic: " +
                             describe(inventory.unreachable));
  ExistingNames existing;
  for (const auto& [cluster, topics] : inventory.topics) existing.merge({{keys_of(topics)}});
  PolicySpec without{effective->policy().spec()};
  for (Namespace& space : without.namespaces) space.topic_aliases.clear();
  return describe(
      find_moves(std::make_shared<const Policy>(std::move(without)), effective->config->policy, existing));
}

}  // namespace

void FileChanges::start(StateStore::Publish publish, std::function<void()> on_ready) {
  on_ready_ = std::move(on_ready);
  store_.start(std::move(publish), [this] { wake(); });
  if (store_.has_state() || has_aliases(*accepted_->policy)) {
    thread_ = start_service_thread("policy-files", [this](const std::stop_token& stop) { run(stop); });
  } else {
    store_.open();
    on_ready_();
  }
}

void FileChanges::wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_all();
}

bool FileChanges::reload_if_safe(const std::shared_ptr<const Config>& files) {
  std::unique_lock lock(mutex_);
  // Until a policy is in force, the check at the start sees to whichever files are the latest.
  if (store_.has_published()) {
    const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
    const std::shared_ptr<const EffectiveConfig> next = with_files(effective, files);
    if (!marked_in_force(*next).empty()) return false;
    // Another replica may have checked these files and put them in force. Names that were made there since
    // would look as if they changed hands.
    const auto has_passed = [&] {
      return outline_version(*effective->state) != outline_version_ &&
             recorded_outline(*effective->state) == outline_of(*files->policy);
    };
    if (needs_survey(*with_files(effective, accepted_), *next, {}) && !has_passed()) return false;
  }
  accept(files, lock);
  return true;
}

std::shared_ptr<const Config> FileChanges::accepted() {
  const std::lock_guard lock(mutex_);
  return accepted_;
}

std::string FileChanges::check(const std::shared_ptr<const Config>& files) {
  std::string refusal = compare(accepted(), files);
  if (refusal.empty()) wait_for_marks_to_clear(files);
  return refusal;
}

void FileChanges::reload(const std::shared_ptr<const Config>& files) {
  std::unique_lock lock(mutex_);
  accept(files, lock);
}

void FileChanges::revoke(const Access& access) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  PolicySpec spec = with_revocations(*accepted_->policy, *access.policy, live_namespaces_in(*effective));
  for (Client& client : spec.clients) {
    const Client* running = effective->files->policy->find_client(client.login());
    if (running != nullptr && access.clients_with_unread_tokens.contains(client.login()))
      client.tokens = running->tokens;
  }
  Config config = access.settings ? *access.settings : *effective->files;
  if (access.operators) config.operators = *access.operators;
  if (access.oauth) config.oauth = *access.oauth;
  for (size_t index = 0; index < config.listeners.size(); ++index) {
    // It may name a client that the old policy lacks, or one whose names mean something else.
    std::string& login = config.listeners[index].fixed_client;
    const std::string& earlier = accepted_->listeners.at(index).fixed_client;
    if (!login.empty() && !earlier.empty()) login = earlier;
  }
  if (config.schema_registry && accepted_->schema_registry) {
    std::string& login = config.schema_registry->fixed_client;
    const std::string& earlier = accepted_->schema_registry->fixed_client;
    if (!login.empty() && !earlier.empty()) login = earlier;
  }
  const std::shared_ptr<const Config> narrowed = with_policy(std::move(config), std::move(spec));
  install(narrowed);
  if (!store_.has_published()) accepted_ = narrowed;
}

void FileChanges::accept(const std::shared_ptr<const Config>& files, std::unique_lock<std::mutex>& lock) {
  install(files);
  accepted_ = files;
  if (store_.has_state() && store_.fault().empty())
    changed_.wait_for(lock, recording_limit, [&] { return recorded_ == files; });
}

void FileChanges::install(const std::shared_ptr<const Config>& files) {
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  const LiveObjects& overlay = *effective->state->overlay;
  if (store_.has_published() && !(overlay.tokens.empty() && overlay.grants.empty())) {
    follow_orphans(effective.get(), *with_files(effective, files), drops_in(*effective->state) <= drops_);
  }
  if (store_.has_published() && store_.has_state()) {
    takeovers_.follow(*files->policy, *effective->state, false);
    withhold();
  }
  if (store_.has_published() && drops_something(*effective->files->policy, *files->policy)) ++drops_;
  store_.replace_files(files);
  has_news_ = true;
  changed_.notify_all();
}

void FileChanges::follow_orphans(const EffectiveConfig* before, const EffectiveConfig& after, bool is_first) {
  const Keys known = orphans_.doomed();
  orphans_.follow(before, after, is_first);
  for (const std::string& record : orphans_.doomed()) {
    if (known.contains(record)) continue;
    spdlog::warn(
        "a live change is left out, and will be erased: {}, since the policy files dropped what it was for",
        printable(record));
  }
}

void FileChanges::withhold() {
  Keys records = takeovers_.withheld();
  records.insert(orphans_.doomed().begin(), orphans_.doomed().end());
  store_.withhold(std::move(records));
}

std::string FileChanges::compare(const std::shared_ptr<const Config>& last,
                                 const std::shared_ptr<const Config>& files) {
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  if (!needs_survey(*with_files(effective, last), *with_files(effective, files), {})) return "";
  if (!store_.has_state())
    return describe(
        find_moves(last->policy, files->policy, survey_names(admins_, *files), rights_by_rule_in(*files)));
  try {
    commit_checked(store_, surveys_through(admins_, files), [&](const Draft& latest, const Survey* survey) {
      return check_policy_change(Draft(with_files(latest.shared_before(), last)), files, survey, {});
    });
  } catch (const ApiError& refusal) {
    return refusal.what();
  }
  return "";
}

void FileChanges::wait_for_marks_to_clear(const std::shared_ptr<const Config>& files) {
  const Keys marked = marked_in_force(*with_files(store_.effective(), files));
  if (marked.empty()) return;
  std::unique_lock lock(mutex_);
  mark_at_ = Clock::now() + objection_time + mark_interval;
  changed_.wait_for(lock, objection_time, [] { return false; });
}

bool FileChanges::try_to_open() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Config> files = accepted_;
  lock.unlock();
  const std::string outline = recorded_outline(*store_.effective()->state);
  std::string refusal;
  if (outline.empty()) {
    refusal = find_hiding_aliases(store_.effective(), admins_);
  } else if (outline != outline_of(*files->policy)) {
    refusal = compare(with_policy(*files, read_outline(outline, files->policy->spec())), files);
  }
  if (!refusal.empty()) throw std::runtime_error(refusal);
  wait_for_marks_to_clear(files);

  lock.lock();
  if (accepted_ != files) return false;
  drops_ = drops_in(*store_.effective()->state);
  follow_orphans(nullptr, *store_.effective(), false);
  takeovers_.follow(*files->policy, *store_.effective()->state, true);
  for (const std::string& record : takeovers_.withheld()) {
    spdlog::warn("a live change is left out: {}, since policy files had taken it over, and these lack it",
                 printable(record));
  }
  withhold();
  store_.open();
  return true;
}

void FileChanges::record_files() {
  std::unique_lock lock(mutex_);
  const bool has_work = recorded_ != accepted_ || !orphans_.doomed().empty();
  const bool may_mark = Clock::now() >= mark_at_;
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  if (!has_work && !may_mark && settled_.lock() == effective) return;
  if (may_mark) mark_at_ = Clock::now() + mark_interval;
  const std::shared_ptr<const Config> files = accepted_;
  const bool is_new = recorded_ != files;
  const Orphans orphans = orphans_;
  const Takeovers takeovers = takeovers_;
  const int64_t drops = drops_;
  lock.unlock();

  const std::string outline = is_new ? outline_of(*files->policy) : "";
  std::string version;
  Takeovers settled_takeovers = takeovers;
  const auto edit = [&](Draft& draft) {
    if (!draft.state().notes.contains(origin_note)) draft.put(key::note(origin_note), object_for_note(""));
    if (is_new && recorded_outline(draft.state()) != outline) record_outline(draft, outline);
    if (drops > drops_in(draft.state()))
      draft.put(key::note(drops_note), object_for_note(std::to_string(drops)));
    // Newer files may have come meanwhile, and their marks must be judged by what was noted of them.
    if (draft.before().files == effective->files) {
      orphans.settle(draft, may_mark);
      settled_takeovers = takeovers.settle(draft, may_mark);
    }
    version = outline_version(draft.state());
  };
  Draft trial(effective);
  edit(trial);
  if (!trial.records().empty()) store_.change(edit);

  lock.lock();
  // The others' time to answer starts when the marks are written.
  if (may_mark) mark_at_ = std::max(mark_at_, Clock::now() + mark_interval);
  if (store_.effective()->files == effective->files) {
    orphans_.committed(orphans);
    takeovers_ = std::move(settled_takeovers);
    withhold();
    settled_ = effective;
  }
  if (is_new) {
    recorded_ = files;
    outline_version_ = version;
    drops_ = std::max(drops_, drops_in(*effective->state));
  }
  changed_.notify_all();
}

void FileChanges::try_to_record_files() {
  if (Clock::now() < write_at_) return;
  try {
    record_files();
  } catch (const std::exception& error) {
    write_at_ = Clock::now() + retry_interval;
    spdlog::warn("cannot record the policy files in the state yet: {}", error.what());
  }
}

void FileChanges::run(const std::stop_token& stop) {
  std::string complaint;
  while (!stop.stop_requested()) {
    Clock::duration pause = look_interval;
    try {
      const bool is_open = store_.reading_fault().empty() && (store_.has_published() || try_to_open());
      if (store_.has_state()) {
        store_.drop_outdated_writer();
        if (is_open) try_to_record_files();
      }
      if (on_ready_ && is_open) {
        on_ready_();
        on_ready_ = nullptr;
      }
      if (is_open && !store_.has_state()) return;
      complaint.clear();
    } catch (const std::exception& error) {
      pause = retry_interval;
      const std::string text = fmt::format("start refused, and is tried again every 5 s: {}", error.what());
      store_.hold_back(text);
      if (std::exchange(complaint, text) != text && !stop.stop_requested()) spdlog::error("{}", text);
    }
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, pause, [this] { return std::exchange(has_news_, false); });
  }
}

}  // namespace tenantry
