// Opens a client's connection to its broker, logs in, and logs in again when the broker demands it.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cluster/broker_watch.h"
#include "net/channel.h"
#include "proxy/connection/poller.h"

namespace tenantry {

class BrokerLink {
 public:
  struct Driver {
    BrokerWatch& brokers;
    Poller& poller;
    Poller::Watcher& watcher;
    std::span<char> buffer;
    const std::string& home;
  };

  BrokerLink();
  ~BrokerLink();

  Channel channel;

  bool started() const { return ready_ || attempt_ != nullptr; }
  /// Logged in, so that the channel carries the client's traffic.
  const bool& ready() const { return ready_; }
  int32_t broker_id() const { return broker_id_; }
  /// The greatest time if the broker lets a login last for ever.
  Clock::time_point renew_at() const { return renew_at_; }

  // These three throw std::runtime_error with the cause when no broker can be reached.

  /// With no `broker`, starts with the one that `spread` picks, and takes the first that answers.
  void open(const Driver& driver, std::optional<int32_t> broker, uint64_t spread);
  /// Nothing may be in flight.
  void renew(const Driver& driver);
  /// Call when the socket is ready and now and then, until `ready`.
  void advance(const Driver& driver);

 private:
  /// Dropped once the link is ready, so that an idle connection stays small.
  struct Attempt;

  void join_queue(const Driver& driver);
  void await_turn(const Driver& driver);
  bool may_queue_again(const Driver& driver) const;
  void choose_brokers(const Driver& driver);
  void start_call(const Driver& driver);
  void continue_call(const Driver& driver);
  void follow_broker(const Driver& driver);
  void continue_login(const Driver& driver);

  std::unique_ptr<Attempt> attempt_;
  Clock::time_point renew_at_ = Clock::time_point::max();
  int32_t broker_id_ = -1;
  bool ready_ = false;
};

}  // namespace tenantry
