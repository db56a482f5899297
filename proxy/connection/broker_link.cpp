#include "proxy/connection/broker_link.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/connection/broker_call.h"
#include "protocol/frame.h"
#include "proxy/connection/broker_choice.h"

namespace tenantry {

struct BrokerLink::Attempt {
  std::shared_ptr<const ClusterView> view;
  Clock::time_point began;

  // To open the link.
  std::optional<int32_t> broker;
  uint64_t spread = 0;
  std::vector<int32_t> ids;
  ConnectionPool pool;
  std::optional<BrokerCall> call;
  std::shared_ptr<const Upstream> upstream;
  bool has_suspected = false;
  ConnectionQueue::Turn turn;  // while it waits for one

  // To renew its login.
  std::optional<BrokerLogin> login;
  std::string received;
};

BrokerLink::BrokerLink() = default;
BrokerLink::~BrokerLink() = default;

void BrokerLink::open(const Driver& driver, std::optional<int32_t> broker, uint64_t spread) {
  attempt_ = std::make_unique<Attempt>();
  attempt_->broker = broker;
  attempt_->spread = spread;
  attempt_->began = driver.poller.now();
  join_queue(driver);
}

void BrokerLink::join_queue(const Driver& driver) {
  Attempt& attempt = *attempt_;
  attempt.upstream = driver.brokers.upstream();
  if (attempt.upstream->queue) {
    choose_brokers(driver);
    attempt.turn = attempt.upstream->queue->join(attempt.ids.front(), driver.home, driver.poller.now());
  }
  await_turn(driver);
}

void BrokerLink::await_turn(const Driver& driver) {
  Attempt& attempt = *attempt_;
  if (attempt.turn) {
    attempt.upstream->queue->advance(attempt.ids.front(), driver.poller.now());
    if (!*attempt.turn) return;
    attempt.turn.reset();
  }
  start_call(driver);
  continue_call(driver);
}

/// A broker that the watch can use has most likely refused for its limit on new connections.
bool BrokerLink::may_queue_again(const Driver& driver) const {
  constexpr std::chrono::seconds within_clients_time_out{25};
  if (!attempt_->upstream->queue || driver.poller.now() - attempt_->began > within_clients_time_out)
    return false;
  const std::shared_ptr<const ClusterView> view = driver.brokers.view();
  const auto broker = view->brokers.find(attempt_->ids.front());
  return broker != view->brokers.end() && broker->second.reachable;
}

void BrokerLink::choose_brokers(const Driver& driver) {
  Attempt& attempt = *attempt_;
  attempt.view = driver.brokers.view();
  attempt.ids = brokers_to_try(*attempt.view, attempt.broker, attempt.spread);
  if (!attempt.ids.empty()) return;
  driver.brokers.refresh();
  throw std::runtime_error("its broker has left the cluster");
}

void BrokerLink::start_call(const Driver& driver) {
  choose_brokers(driver);
  Attempt& attempt = *attempt_;
  attempt.upstream = driver.brokers.upstream();
  const std::map<int32_t, Broker>& brokers = attempt.view->brokers;
  const std::vector<int32_t>& ids = attempt.ids;
  std::vector<HostPort> addresses;
  addresses.reserve(ids.size());
  for (const int32_t id : ids) addresses.push_back(brokers.at(id).address);

  BrokerRequest request{.on_socket = [&poller = driver.poller, &watcher = driver.watcher](int socket) {
    if (!poller.watch(socket, watcher)) throw std::runtime_error(describe_errno(errno));
  }};
  // The kernel accepts connections for a broker that hangs, so where there is a choice the broker must
  // answer something first. A login will do.
  if (attempt.upstream->account || (addresses.size() == 1 && is_ip_address(addresses.front().host))) {
    request.assumed_versions = std::make_shared<const BrokerVersions>(BrokerVersions{
        attempt.upstream->account ? attempt.view->versions : ApiRanges{}, new_response(Api::api_versions)});
  }
  attempt.call.emplace(attempt.upstream, attempt.pool, addresses, std::move(request));
}

void BrokerLink::continue_call(const Driver& driver) {
  Attempt& attempt = *attempt_;
  if (!attempt.call->advance()) return follow_broker(driver);
  BrokerReply reply;
  try {
    reply = attempt.call->take();
  } catch (const std::runtime_error& error) {
    if (may_queue_again(driver)) {
      attempt.upstream->queue->back_off(attempt.ids.front(), driver.poller.now());
      return join_queue(driver);
    }
    driver.brokers.suspect(attempt.ids);
    throw std::runtime_error(fmt::format("cannot use {}", error.what()));
  }
  const std::unique_ptr<BrokerConnection> connection = attempt.pool.take_only();
  broker_id_ = *std::ranges::find(attempt.ids, reply.address,
                                  [&](int32_t id) { return attempt.view->brokers.at(id).address; });
  renew_at_ = connection->renew_at();
  channel = connection->release();
  ready_ = true;
  attempt_.reset();
}

/// A broker that is slow to answer may have moved, and left its old address silent.
void BrokerLink::follow_broker(const Driver& driver) {
  Attempt& attempt = *attempt_;
  constexpr std::chrono::milliseconds suspect_after{500};
  if (!attempt.broker || driver.poller.now() - attempt.began < suspect_after) return;
  if (!std::exchange(attempt.has_suspected, true)) driver.brokers.refresh();
  const std::shared_ptr<const ClusterView> view = driver.brokers.view();
  const auto now = view->brokers.find(*attempt.broker);
  if (now != view->brokers.end() && now->second.address == attempt.view->brokers.at(*attempt.broker).address)
    return;
  start_call(driver);
  continue_call(driver);
}

void BrokerLink::renew(const Driver& driver) {
  const std::shared_ptr<const Upstream> upstream = driver.brokers.upstream();
  renew_at_ = Clock::time_point::max();
  if (!upstream->account) return;
  ready_ = false;
  attempt_ = std::make_unique<Attempt>();
  attempt_->began = driver.poller.now();
  channel.write(attempt_->login.emplace(*upstream, driver.brokers.view()->versions).first_frame());
}

void BrokerLink::advance(const Driver& driver) {
  if (attempt_->turn) return await_turn(driver);
  if (!attempt_->login) return continue_call(driver);
  try {
    continue_login(driver);
  } catch (const std::runtime_error& error) {
    driver.brokers.suspect({broker_id_});
    throw std::runtime_error(fmt::format("cannot use broker {}: {}", broker_id_, error.what()));
  }
}

void BrokerLink::continue_login(const Driver& driver) {
  Attempt& attempt = *attempt_;
  channel.flush();
  while (channel.readable() && attempt.received.size() <= login_reply_limit + frame_length_size)
    attempt.received += channel.read(driver.buffer);
  if (const std::optional<std::string> reply = take_reply(attempt.received, login_reply_limit)) {
    if (const std::optional<std::string> next = attempt.login->next_frame(*reply))
      return channel.write(*next);
    if (const auto after = attempt.login->renew_after()) renew_at_ = attempt.began + *after;
    ready_ = true;
    return attempt_.reset();
  }
  if (channel.ended()) throw std::runtime_error(channel.cause_of_end());
  constexpr int most_round_trips = 3;  // SCRAM's
  if (driver.poller.now() >= attempt.began + most_round_trips * answer_limit)
    throw std::runtime_error("it does not answer in time");
}

}  // namespace tenantry
