#include "cluster/connection/broker_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How long nothing may move, beyond two round trips, before another way is tried too.
constexpr auto hedge_while_connecting = 300ms;
constexpr auto hedge_while_asking = 800ms;
/// Behind a balancer, the same address may lead elsewhere the next time.
constexpr auto redial_interval = 700ms;
constexpr int most_redials = 2;
/// With this many brokers at work on the request, it is a slow one, and more would only add load.
constexpr ptrdiff_t most_at_work = 3;
/// A connection that was heard this recently needs no ping before a request that cannot be repeated.
constexpr auto trusted_for = 100ms;
/// When the known addresses have all failed, for DNS to give others.
constexpr auto new_address_wait = 1s;

constexpr const char* too_slow = "it does not answer in time";

}  // namespace

BrokerCall::BrokerCall(std::shared_ptr<const Upstream> upstream, ConnectionPool& pool,
                       const std::vector<HostPort>& brokers, BrokerRequest request)
    : upstream_(std::move(upstream)), pool_(pool), request_(std::move(request)) {
  targets_.reserve(brokers.size());
  for (const HostPort& broker : brokers) {
    const auto is_same = [&](const Target& target) { return target.addresses.name() == broker; };
    if (std::ranges::none_of(targets_, is_same)) targets_.push_back({AddressQueue(broker)});
  }
}

bool BrokerCall::advance() {
  if (upstream_->account && !upstream_->account->is_ready()) return false;
  for (size_t index = 0; !ended_ && index < targets_.size(); ++index) {
    if (index == started_) {
      if (!is_next_due()) break;
      start(targets_[started_++]);
    }
    step(targets_[index]);
  }
  ended_ = ended_ || std::ranges::all_of(targets_, &Target::has_failed);
  for (Target& target : std::span(targets_).first(started_)) {
    // Only here, since a step that is under way may not lose its attempt.
    target.attempts.remove_if(
        [&](const Attempt& attempt) { return ended_ || (committed_ != nullptr && &attempt != committed_); });
  }
  return ended_;
}

void BrokerCall::start(Target& target) {
  const HostPort& name = target.addresses.name();
  target.began = target.tried_at = Clock::now();
  target.round_trip = upstream_->round_trips.of(name);
  std::unique_ptr<BrokerConnection> kept = pool_.take(upstream_, name);
  if (!kept) return;
  if (!target.round_trip && request_.patient) target.round_trip = kept->round_trip();
  const bool is_suspect = !request_.repeatable && target.began - kept->outbound().progress_at() > trusted_for;
  if (request_.pings || is_suspect) kept->ping();
  target.attempts.push_back({.connection = std::move(kept), .is_kept = true});
}

void BrokerCall::dial(Target& target, const SocketAddress& address) {
  target.tried_at = Clock::now();
  try {
    auto connection = std::make_unique<BrokerConnection>(upstream_, target.addresses.name(), address,
                                                         request_.assumed_versions);
    if (request_.on_socket) request_.on_socket(connection->outbound().channel.fd());
    target.attempts.push_back({.connection = std::move(connection)});
  } catch (const std::runtime_error& error) {
    if (target.fault.empty()) target.fault = error.what();
    target.tried_at = {};
  }
}

void BrokerCall::step(Target& target) {
  if (target.has_failed) return;
  for (auto attempt = target.attempts.begin(); !ended_ && attempt != target.attempts.end();) {
    try {
      if (committed_ == nullptr || committed_ == &*attempt) step(target, *attempt);
      ++attempt;
    } catch (const std::runtime_error& error) {
      // An address that is refused, as IPv6 often is, must not hide what a broker said on another.
      const bool says_more = target.fault.empty() || attempt->connection->outbound().is_connected();
      if (committed_ != nullptr || (says_more && !attempt->is_kept)) target.fault = error.what();
      if (committed_ != nullptr) ended_ = target.has_failed = true;
      attempt = target.attempts.erase(attempt);
    }
  }
  if (!ended_ && committed_ == nullptr) hedge(target);
}

void BrokerCall::step(Target& target, Attempt& attempt) {
  BrokerConnection& connection = *attempt.connection;
  const uint64_t bytes_before = connection.outbound().channel.bytes_received();
  std::optional<std::string> frame = connection.advance();
  attempt.is_proven |= connection.outbound().channel.bytes_received() != bytes_before;
  if (frame) return win(attempt, std::move(frame));
  if (connection.is_idle()) return request_.body || !request_.frame.empty() ? ask(attempt) : win(attempt, {});
  if (Clock::now() < deadline_of(target, attempt)) return;
  if (!attempt.is_proven && !attempt.is_kept) {
    // The address is silent, so the other tries at it need not run their time out.
    target.attempts.remove_if([&](const Attempt& other) {
      return &other != &attempt && !other.is_proven &&
             other.connection->outbound().address() == connection.outbound().address();
    });
  }
  throw std::runtime_error(too_slow);
}

void BrokerCall::ask(Attempt& attempt) {
  BrokerConnection& connection = *attempt.connection;
  std::string frame;
  if (request_.body) {
    attempt.dialect = newest_dialect(connection.versions()->ranges, request_.api, request_.at_most);
    attempt.correlation_id = connection.next_correlation_id();
    write_request(frame, *attempt.dialect, attempt.correlation_id, own_client_id, *request_.body);
  }
  if (!request_.repeatable) committed_ = &attempt;
  attempt.has_asked = true;
  connection.send(request_.body ? frame : request_.frame, request_.reply_limit);
}

void BrokerCall::win(Attempt& attempt, std::optional<std::string> frame) {
  const BrokerConnection& connection = *attempt.connection;
  BrokerReply reply{connection.name(), connection.versions(), connection.round_trip(), attempt.dialect};
  if (request_.body) {
    reply.body = read_reply(*frame, *attempt.dialect, attempt.correlation_id, request_.skips_topics);
    if (request_.check) request_.check(*reply.body);
  }
  if (frame && (!request_.body || request_.skips_topics)) reply.frame = std::move(*frame);
  prefer_address(connection.name(), connection.outbound().address());
  pool_.put(std::move(attempt.connection));
  reply_ = std::move(reply);
  ended_ = true;
}

void BrokerCall::hedge(Target& target) {
  const Clock::time_point now = Clock::now();
  const Clock::duration round_trip = target.round_trip.value_or(0s);
  while (target.attempts.empty() || (now >= hedge_time(target, round_trip) && !is_crowded())) {
    const std::optional<SocketAddress> address = target.addresses.next();
    if (address) {
      dial(target, *address);
    } else if (target.attempts.empty()) {
      const bool has_tried = target.addresses.has_given_any();
      if (!has_tried) target.fault = target.addresses.fault();
      target.has_failed = !target.addresses.is_pending() ||
                          now - target.began >= (has_tried ? new_address_wait : patience_for(target));
      return;
    } else {
      return redial(target);
    }
  }
}

void BrokerCall::redial(Target& target) {
  const Attempt& newest = target.attempts.back();
  const Clock::duration wait = redial_interval * (1 + target.redials) + 2 * target.round_trip.value_or(0s);
  if (newest.is_kept || Clock::now() < target.tried_at + wait ||
      std::ranges::any_of(target.attempts, &Attempt::is_proven))
    return;
  const SocketAddress address = newest.connection->outbound().address();
  // The earliest tries stay, since the broker may be merely far away.
  if (target.redials < most_redials) {
    ++target.redials;
  } else if (target.attempts.size() > 1) {
    target.attempts.pop_back();
  } else {
    return;
  }
  dial(target, address);
}

Clock::time_point BrokerCall::hedge_time(const Target& target, Clock::duration round_trip) {
  Clock::time_point time = target.tried_at + hedge_while_connecting;
  for (const Attempt& attempt : target.attempts) {
    time = std::max(
        time, attempt.connection->outbound().progress_at() +
                  (attempt.has_asked || attempt.is_proven ? hedge_while_asking : hedge_while_connecting));
  }
  return time + 2 * round_trip;
}

bool BrokerCall::is_next_due() const {
  if (committed_ != nullptr || is_crowded()) return false;
  const auto next = upstream_->round_trips.of(targets_[started_].addresses.name()).value_or(0s);
  const Clock::time_point now = Clock::now();
  return std::ranges::all_of(std::span(targets_).first(started_), [&](const Target& target) {
    // Tries at a broker's other addresses go on beside the next broker's, and do not hold it back.
    const Clock::duration round_trip = std::min(target.round_trip.value_or(0s), next);
    const bool is_moving = std::ranges::any_of(target.attempts, &Attempt::is_proven);
    return target.has_failed || (target.attempts.empty() && target.addresses.has_given_any()) ||
           now >= hedge_time(target, round_trip) ||
           (!is_moving && now >= target.began + hedge_while_asking + 2 * round_trip);
  });
}

bool BrokerCall::is_crowded() const {
  ptrdiff_t at_work = 0;
  for (const Target& target : targets_)
    at_work += std::ranges::count_if(target.attempts, &Attempt::is_proven);
  return at_work >= most_at_work;
}

Clock::duration BrokerCall::patience_for(const Target& target) const {
  if (request_.patient || !target.round_trip) return answer_limit;
  return silence_limit + 3 * *target.round_trip;
}

Clock::time_point BrokerCall::deadline_of(const Target& target, const Attempt& attempt) const {
  const BrokerConnection& connection = *attempt.connection;
  const Clock::time_point progress = connection.outbound().progress_at();
  if (attempt.has_asked) return progress + request_.time_limit + connection.round_trip();
  if (attempt.is_proven || attempt.is_kept) return progress + answer_limit;
  const Clock::duration patience = patience_for(target);
  return std::max(target.began + patience, progress + patience / 2);
}

void BrokerCall::add_sockets(std::vector<pollfd>& sockets) const {
  for (const Target& target : targets_) {
    for (const Attempt& attempt : target.attempts)
      sockets.push_back(attempt.connection->outbound().awaited());
  }
}

std::vector<std::pair<HostPort, std::string>> BrokerCall::faults() const {
  std::vector<std::pair<HostPort, std::string>> all;
  for (const Target& target : targets_) {
    if (target.has_failed) all.emplace_back(target.addresses.name(), target.fault);
  }
  return all;
}

BrokerReply BrokerCall::take() {
  if (reply_) return std::move(*reply_);
  std::string text;
  for (const auto& [address, fault] : faults())
    text += fmt::format("{}broker {}: {}", text.empty() ? "" : "; ", address.text(), fault);
  throw std::runtime_error(text.empty() ? "no broker is known" : text);
}

void run_calls(const std::vector<BrokerCall*>& calls, const Abandoned& abandoned,
               const std::function<bool(size_t)>& on_end) {
  std::vector<bool> has_ended(calls.size());
  std::vector<pollfd> sockets;
  while (true) {
    sockets.clear();
    for (size_t index = 0; index < calls.size(); ++index) {
      if (has_ended[index]) continue;
      has_ended[index] = calls[index]->advance();
      if (has_ended[index] && on_end && !on_end(index)) return;
      calls[index]->add_sockets(sockets);
    }
    if (std::find(has_ended.begin(), has_ended.end(), false) == has_ended.end()) return;
    if (abandoned && abandoned()) throw std::runtime_error("the broker's answer is no longer wanted");
    await_sockets(sockets, 50ms);
  }
}

BrokerReply run_call(BrokerCall call, const Abandoned& abandoned) {
  run_calls({&call}, abandoned);
  return call.take();
}

}  // namespace tenantry
