#include "control/teams/team_admin.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "control/teams/team_draft.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/team/team_calls.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

// A home may write 50 values a second, and save up 25,000. A call counts as at least five, since each is a
// transaction. Deletions are free: there can be no more of them.
constexpr Clock::duration cost_of_a_value = 20ms;
constexpr Clock::duration saved_up = 25'000 * cost_of_a_value;
constexpr int64_t least_values = 5;
constexpr size_t waiting_calls = 64;
constexpr size_t audited_changes = 20;

std::shared_ptr<const Value> refused(const TeamCall& call, ErrorCode code, const std::string& why) {
  return std::make_shared<const Value>(refusal_reply(call.dialect, *call.request, refuse(code, why)));
}

/// The connection's own policy may be older than the state.
const Namespace* home_of_admin(const std::shared_ptr<const Policy>& policy, const TeamCall& call) {
  const Client* client = policy->find_client(call.login);
  if (client == nullptr || client->home != call.home) return nullptr;
  const Principal principal(policy, *client);
  return principal.is_admin() && principal.suspension() == nullptr ? &principal.home() : nullptr;
}

std::string summary_of(std::vector<std::string> changes) {
  if (changes.size() > audited_changes) {
    changes[audited_changes] = fmt::format("and {} more", changes.size() - audited_changes);
    changes.resize(audited_changes + 1);
  }
  return fmt::format("{}", fmt::join(changes, "; "));
}

}  // namespace

TeamAdmin::TeamAdmin(StateStore& store, AuditLog& audit_log)
    : store_(store), audit_log_(audit_log), rates_(saved_up) {}

void TeamAdmin::submit(const TeamCall& call, std::string address, std::weak_ptr<const void> caller,
                       const Done& done) {
  const auto run = [this, call, from = std::move(address), done] {
    try {
      done(std::make_shared<const Value>(carry_out(call, from)));
    } catch (const std::exception& error) {
      if (audit_log_.may_log("team", call.home))
        spdlog::warn("{} of {} failed: {}", call.dialect.api->name, printable(call.login), error.what());
      done(refused(call, ErrorCode::request_timed_out, "The change could not be confirmed; try again."));
    }
  };
  const std::lock_guard lock(mutex_);
  if (stopped_) return done(refused(call, ErrorCode::request_timed_out, "The proxy is stopping; try again."));
  if (!pool_)
    pool_.emplace(
        JobPool::Shape{.name = "teams", .threads = 1, .running_per_key = 1, .queued_per_key = waiting_calls});
  if (!pool_->submit(call.home, {run, std::move(caller)})) {
    done(refused(call, ErrorCode::throttling_quota_exceeded,
                 fmt::format("A namespace may have {} changes waiting; try again.", waiting_calls)));
  }
}

Value TeamAdmin::carry_out(const TeamCall& call, const std::string& address) {
  std::optional<Refusal> hold;
  if (!rates_.covers(call.home, {}, Clock::now())) {
    hold = refuse(
        ErrorCode::throttling_quota_exceeded,
        fmt::format("A namespace may write {} values a second; try again later.", 1s / cost_of_a_value));
  } else if (!audit_log_.check().empty()) {
    hold =
        refuse(ErrorCode::request_timed_out, "The audit log cannot be written, so only deletions are made.");
  }
  std::optional<Value> reply;
  std::vector<std::string> changes;
  int64_t written = 0;
  store_.change([&](Draft& draft) {
    changes.clear();
    written = 0;
    const Namespace* home = home_of_admin(draft.before().config->policy, call);
    if (home == nullptr) {
      reply = *refused(call, ErrorCode::cluster_authorization_failed, "The client is no longer an admin.");
      return;
    }
    const Team before = team_before(draft, call.home);
    TeamChange change{draft.before().policy(), *home, before, hold};
    reply = change_team(change, call.dialect.key(), *call.request);
    changes = describe_changes(before, change.team);
    put_team(draft, call.home, std::move(change.team));
    written =
        std::ranges::count_if(changes, [](const std::string& line) { return !line.starts_with("deleted"); });
  });
  if (written > 0) rates_.spend(call.home, std::max(written, least_values) * cost_of_a_value, Clock::now());
  if (!changes.empty()) {
    audit_log_.audit_operator({.event = "team_change",
                               .login = call.login,
                               .address = address,
                               .home = call.home,
                               .api = call.dialect.api->name,
                               .reason = summary_of(std::move(changes))});
  }
  return std::move(*reply);
}

void TeamAdmin::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  lock.unlock();
  if (pool_) pool_->stop();
}

}  // namespace tenantry
