#include "control/policy/token_use_recorder.h"

#include <spdlog/spdlog.h>

#include "base/thread.h"
#include "control/state/token_times.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds look_interval = 5s;
constexpr std::chrono::seconds retry_interval = 1min;
constexpr auto sweep_interval = 1h;
/// A token in constant use costs a record this often.
constexpr auto precision = 15min;
/// Operators' changes wait for this one.
constexpr size_t most_records = 1'000;

void add_uses(Draft& draft, TokenActivity& activity) {
  const Policy& policy = draft.before().policy();
  for (const auto& [named, used] : activity.last_uses()) {
    const Client* client = policy.find_client(named.first);
    const Token* token = client != nullptr ? policy.find_token(*client, named.second) : nullptr;
    if (token == nullptr) {
      activity.forget(named);
      continue;
    }
    const std::string note = token_note(*client, *token);
    TokenTimes times = times_in(draft.state(), note);
    if (times.used > used - precision) continue;
    times.used = used;
    put_times(draft, note, times);
    if (draft.records().size() >= most_records) return;
  }
}

}  // namespace

TokenUseRecorder::TokenUseRecorder(StateStore& store, TokenActivity& activity) {
  if (!store.has_state()) return;
  thread_ = start_service_thread("token-use", [&store, &activity](const std::stop_token& stop) {
    Clock::time_point sweep_at = Clock::now() + sweep_interval;
    for (auto pause = look_interval; sleep_for(stop, pause);) {
      if (!store.fault().empty()) continue;
      const bool sweeps = Clock::now() >= sweep_at;
      const auto edit = [&](Draft& draft) {
        if (sweeps) erase_times_of_lost_tokens(draft, std::chrono::system_clock::now());
        add_uses(draft, activity);
      };
      try {
        Draft trial(store.effective());
        edit(trial);
        if (!trial.records().empty()) store.change(edit);
        if (sweeps) sweep_at = Clock::now() + sweep_interval;
        pause = look_interval;
      } catch (const std::runtime_error& error) {
        spdlog::debug("cannot record when tokens were last used yet: {}", error.what());
        pause = retry_interval;
      }
    }
  });
}

}  // namespace tenantry
