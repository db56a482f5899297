#include "proxy/broker_link.h"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/frame.h"

namespace tenantry {

void BrokerLink::open(const Means& means, std::optional<int32_t> broker, uint64_t spread) {
  attempt_ = std::make_unique<Attempt>();
  attempt_->view = means.brokers.view();
  std::vector<Target>& targets = attempt_->untried;
  std::vector<Target> brokers;
  for (const auto& [id, known] : attempt_->view->brokers) {
    if (!broker || id == *broker) brokers.push_back({id, &known, nullptr});
  }
  if (!brokers.empty())
    std::ranges::rotate(brokers, brokers.begin() + static_cast<ptrdiff_t>(spread % brokers.size()));
  std::ranges::stable_partition(brokers, [](const Target& target) { return target.broker->reachable; });
  for (const Target& target : brokers) {
    for (const SocketAddress& address : target.broker->resolved)
      targets.push_back({target.id, target.broker, &address});
  }
  std::ranges::reverse(targets);
  try_next(means, "its broker cannot be reached");
}

void BrokerLink::try_next(const Means& means, std::string fault) {
  Attempt& attempt = *attempt_;
  while (!attempt.untried.empty()) {
    attempt.target = attempt.untried.back();
    attempt.untried.pop_back();
    broker_id_ = attempt.target.id;
    channel = Channel(start_connecting(*attempt.target.address));
    if (channel.is_open() && means.poller.watch(channel.fd(), means.watcher)) {
      attempt.phase = Phase::connecting;
      attempt.deadline = means.poller.now() + (attempt.untried.empty() ? answer_limit : silence_limit);
      attempt.received.clear();
      return;
    }
    fault = fmt::format("cannot connect to broker {}: {}", broker_id_, describe_errno(errno));
  }
  channel = {};
  means.brokers.refresh();
  throw std::runtime_error(fault);
}

void BrokerLink::renew(const Means& means) {
  ready_ = false;
  attempt_ = std::make_unique<Attempt>();
  attempt_->view = means.brokers.view();
  start_login(means);
}

void BrokerLink::advance(const Means& means, bool socket_event) {
  try {
    step(means, socket_event);
  } catch (const std::runtime_error& error) {
    try_next(means, fmt::format("cannot use broker {}: {}", broker_id_, error.what()));
  }
}

void BrokerLink::step(const Means& means, bool socket_event) {
  Attempt& attempt = *attempt_;
  if (attempt.phase == Phase::connecting && socket_event) {
    if (const int error = connect_error(channel.fd()); error != 0)
      throw std::runtime_error(describe_errno(error));
    attempt.phase = Phase::securing;
    attempt.deadline = means.poller.now() + answer_limit;
    const std::shared_ptr<const Upstream> upstream = means.brokers.upstream();
    if (upstream->tls)
      channel.start_tls(std::make_unique<TlsSession>(*upstream->tls, attempt.target.broker->address.host));
  }
  if (attempt.phase != Phase::connecting) {
    channel.flush();
    while (channel.readable()) attempt.received += channel.read(means.buffer);
  }
  if (attempt.phase == Phase::logging_in) {
    continue_login();
  } else if (attempt.phase == Phase::securing && !channel.ended() &&
             (channel.tls() == nullptr || channel.tls()->established())) {
    start_login(means);
  }
  if (ready_) return;
  if (channel.ended())
    throw std::runtime_error(channel.fault().empty() ? "it closed the connection" : channel.fault());
  if (means.poller.now() >= attempt_->deadline) throw std::runtime_error("it does not answer in time");
}

void BrokerLink::start_login(const Means& means) {
  const std::shared_ptr<const Upstream> upstream = means.brokers.upstream();
  renew_at_ = Clock::time_point::max();
  if (!upstream->account) {
    ready_ = true;
    return attempt_.reset();
  }
  attempt_->phase = Phase::logging_in;
  attempt_->began = means.poller.now();
  attempt_->deadline = attempt_->began + answer_limit;
  channel.write(attempt_->login.emplace(*upstream, attempt_->view->versions).first_frame());
}

void BrokerLink::continue_login() {
  Attempt& attempt = *attempt_;
  Reader reader(attempt.received);
  const std::string_view reply = reader.take(reader.number<uint32_t>());
  if (!reader.ok()) return;
  const std::optional<std::string> next = attempt.login->next_frame(reply);
  attempt.received.clear();
  if (next) return channel.write(*next);
  if (const auto after = attempt.login->renew_after()) renew_at_ = attempt.began + *after;
  ready_ = true;
  attempt_.reset();
}

}  // namespace tenantry
