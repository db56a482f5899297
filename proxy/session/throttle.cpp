#include "proxy/session/throttle.h"

#include <algorithm>
#include <random>

#include "protocol/wire.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How soon a held request feels a new quota.
constexpr Clock::duration longest_nap = 250ms;
/// A client that is told to wait cannot be called back when the quota is raised, so the proxy holds the rest.
constexpr Clock::duration longest_advice = 2s;
/// Well within the 30 s after which clients take a request for lost.
constexpr Clock::duration longest_hold = 10s;
/// With its round trip, a heartbeat then takes at most a second.
constexpr Clock::duration longest_member_hold = 900ms;
/// A reply with no records.
constexpr size_t bare_reply = 1024;

bool is_heartbeat(Api api) {
  return api == Api::heartbeat || api == Api::consumer_group_heartbeat || api == Api::share_group_heartbeat ||
         api == Api::streams_group_heartbeat;
}

bool is_heartbeat_or_commit(Api api) {
  return is_heartbeat(api) || api == Api::offset_commit || api == Api::txn_offset_commit ||
         api == Api::share_acknowledge;
}

/// Whether one of the first few requests in `input` is such. Clients keep about five in flight, and each more
/// would be one more that a heartbeat can take past the quota.
bool comes_soon(std::string_view input, bool (*is_wanted)(Api)) {
  constexpr int most_frames = 8;
  Reader reader(input);
  for (int frame = 0; frame < most_frames; ++frame) {
    const auto length = reader.number<uint32_t>();
    const auto api = static_cast<Api>(Reader(reader).number<int16_t>());
    if (!reader.ok()) return false;
    if (is_wanted(api)) return true;
    reader.take(length);
  }
  return false;
}

}  // namespace

bool Throttle::is_from_member(Api api) {
  return is_heartbeat_or_commit(api) || api == Api::join_group || api == Api::sync_group;
}

void Throttle::follow_policy() {
  policy_ = authenticator_.policies_seen();
  for (const QuotaType type : quota_types) {
    limits_[type] = std::ranges::any_of(
        quotas_of(principal()), [&](const Quota* quota) { return (quota->*member_for(type)).has_value(); });
  }
}

Clock::time_point Throttle::retry_after(Clock::duration wait, bool is_first_try) {
  // Those who wait for the same moment would always come in the same order, and the last would starve.
  thread_local std::minstd_rand random;
  const std::chrono::microseconds jitter(is_first_try ? 0 : random() % 10'000);
  return held_until_ = host_.now() + std::min(wait, longest_nap) + jitter;
}

Clock::duration Throttle::try_spend(QuotaType type, size_t tokens) {
  return host_.quota_accounts().try_spend(principal(), type, static_cast<int64_t>(tokens),
                                          waiting_ ? waiting_->places : QuotaAccounts::end_of_line,
                                          host_.now());
}

Throttle::Until Throttle::wait_in_line(QuotaType type, Clock::duration wait) {
  if (wait == 0s) {
    leave_line();
    return std::nullopt;
  }
  const bool is_first_try = !waiting_;
  if (is_first_try) waiting_ = {host_.quota_accounts().take_places(type), host_.now()};
  return retry_after(wait, is_first_try);
}

void Throttle::count(QuotaType type) {
  if (const Clock::duration delay = host_.quota_accounts().delay(principal(), type, host_.now()); delay > 0s)
    host_.count_throttle(delay);
}

Clock::duration Throttle::mute_left() {
  if (!muted_until_) return 0s;
  const Clock::duration left =
      std::min(*muted_until_ - host_.now(),
               host_.quota_accounts().delay(principal(), QuotaType::partition_change, host_.now()));
  if (left > 0s) return left;
  muted_until_.reset();
  return 0s;
}

/// Requests pass in order, so a heartbeat also waits for those ahead of it, even before it has been read.
Clock::time_point Throttle::deadline_for(Api api, std::string_view input) {
  if (!held_since_) held_since_ = host_.now();
  if (comes_soon(input, is_heartbeat_or_commit)) return *held_since_ + longest_member_hold;
  // With a certificate, this comes after the login, and ahead of a member's first heartbeat.
  const bool opens = is_new_ && api == Api::api_versions;
  return has_member_ || opens ? waiting_->since + longest_member_hold : Clock::time_point::max();
}

Throttle::Until Throttle::hold_limited_request(Api api, std::string_view input) {
  const Clock::duration muted = mute_left();
  if (const Until until =
          wait_in_line(QuotaType::request, muted > 0s ? muted : try_spend(QuotaType::request, 1))) {
    const Clock::time_point deadline = deadline_for(api, input);
    if (host_.now() < deadline) return std::min(*until, deadline);
    leave_line();
    host_.quota_accounts().jump_line(principal(), QuotaType::request, host_.now());
  }
  is_new_ = false;
  if (is_heartbeat(api) || (is_heartbeat_or_commit(api) && !comes_soon(input, is_heartbeat)))
    held_since_.reset();
  count(QuotaType::request);
  return std::nullopt;
}

Throttle::Until Throttle::hold_limited_write(size_t bytes) {
  const Until until = wait_in_line(QuotaType::produce, try_spend(QuotaType::produce, bytes));
  if (!until) count(QuotaType::produce);
  return until;
}

Throttle::Until Throttle::hold_fetch(std::optional<int64_t>& most_bytes) {
  if (!limits(QuotaType::fetch)) {
    leave_line();
    return std::nullopt;
  }
  // While the quota binds, a second's worth is shared out, so that no reply waits long behind the others.
  const bool has_waited = waiting_.has_value();
  const Until until = wait_in_line(QuotaType::fetch, try_spend(QuotaType::fetch, 0));
  if (!until) most_bytes = host_.quota_accounts().largest_fetch(principal(), has_waited);
  return until;
}

Throttle::Until Throttle::hold_fetched(size_t bytes) {
  if (!limits(QuotaType::fetch)) return std::nullopt;
  const QuotaAccounts& accounts = host_.quota_accounts();
  const auto size = static_cast<int64_t>(bytes);
  constexpr QuotaAccounts::Places head_of_line{};
  if (bytes <= bare_reply) {
    accounts.spend(principal(), QuotaType::fetch, size, host_.now());
  } else if (const Clock::duration wait =
                 accounts.try_spend(principal(), QuotaType::fetch, size, head_of_line, host_.now());
             wait > 0s) {
    return retry_after(wait, false);
  }
  count(QuotaType::fetch);
  return std::nullopt;
}

Throttle::Until Throttle::hold_producer_id(const InFlightRequests& in_flight) {
  if (!limits(QuotaType::producer_id)) return std::nullopt;
  const QuotaAccounts& accounts = host_.quota_accounts();
  if (const Clock::duration wait =
          accounts.try_spend(principal(), QuotaType::producer_id, 1, QuotaAccounts::end_of_line, host_.now());
      wait > 0s) {
    const Until heartbeat_sent = in_flight.first_sent(is_heartbeat_or_commit);
    const Clock::time_point deadline =
        heartbeat_sent ? *heartbeat_sent + longest_member_hold : Clock::time_point::max();
    if (host_.now() < deadline) return std::min(retry_after(wait, false), deadline);
    accounts.jump_line(principal(), QuotaType::producer_id, host_.now());
  }
  count(QuotaType::producer_id);
  return std::nullopt;
}

bool Throttle::is_overdue() const {
  return waiting_ && host_.now() - waiting_->since >= longest_hold;
}

int32_t Throttle::limited_advice_ms(QuotaType type) const {
  // A client that takes the advice holds back its heartbeats too.
  if (has_member_ && type == QuotaType::request) return 0;
  const Clock::duration delay = host_.quota_accounts().delay(principal(), type, host_.now());
  return static_cast<int32_t>(
      std::chrono::ceil<std::chrono::milliseconds>(std::min(delay, longest_advice)).count());
}

}  // namespace tenantry
