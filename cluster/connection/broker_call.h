// One request, hedged over connections, addresses and brokers, so that a silent one costs under a second
// while a slow one still gets its time. No call blocks, so one thread can run many.
//
// It starts on the first broker's kept connection, or its first address. Whenever nothing moves for a moment,
// it also tries the next address and the next broker, and gives up none. The first good reply wins.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/connection/broker_connection.h"
#include "net/resolver.h"

namespace tenantry {

/// With neither a body nor a frame, a call ends once a connection is logged in.
struct BrokerRequest {
  Api api = Api::api_versions;
  std::optional<Value> body;  // sent in the newest version that the broker has
  int16_t at_most = Versions{}.max;
  std::string frame;  // another client's, whose reply is not decoded
  /// If not, it goes out once, on the first connection that shows itself alive.
  bool repeatable = true;
  /// If not, a broker that has been near gets `silence_limit` to show that it is there.
  bool patient = true;
  bool pings = false;         // a kept connection too must answer ApiVersions
  bool skips_topics = false;  // of a Metadata reply, for `for_each_topic`
  size_t reply_limit = own_reply_limit;
  Clock::duration time_limit = answer_limit;
  /// Throws std::runtime_error for a reply that another broker may better.
  std::function<void(const Value&)> check;
  /// For a new connection, which is then not asked for its own.
  std::shared_ptr<const BrokerVersions> assumed_versions;
  /// Is shown each new socket.
  std::function<void(int)> on_socket;
};

struct BrokerReply {
  HostPort address;
  std::shared_ptr<const BrokerVersions> versions;
  Clock::duration round_trip{};
  std::optional<Dialect> dialect;  // these two for a request with a body
  std::optional<Value> body;
  std::string frame;  // without its length; only if not all of it is in `body`
};

class BrokerCall {
 public:
  /// `brokers` are in the order of preference. The pool must outlive the call, and gets the winner.
  BrokerCall(std::shared_ptr<const Upstream> upstream, ConnectionPool& pool,
             const std::vector<HostPort>& brokers, BrokerRequest request);

  /// Call when a socket is ready, and now and then. True once it has ended.
  bool advance();
  void add_sockets(std::vector<pollfd>& sockets) const;
  /// After the end. Throws std::runtime_error, naming each broker and its fault, if none answered.
  BrokerReply take();
  /// Each broker that has failed, with the cause.
  std::vector<std::pair<HostPort, std::string>> faults() const;

 private:
  struct Attempt {
    std::unique_ptr<BrokerConnection> connection;
    bool is_kept = false;
    bool is_proven = false;  // it has been heard in this call
    bool has_asked = false;
    std::optional<Dialect> dialect;
    int32_t correlation_id = 0;
  };
  struct Target {
    AddressQueue addresses;
    std::optional<Clock::duration> round_trip;
    std::list<Attempt> attempts;
    Clock::time_point began;
    Clock::time_point tried_at;
    int redials = 0;
    bool has_failed = false;
    std::string fault;
  };

  void start(Target& target);
  void dial(Target& target, const SocketAddress& address);
  void step(Target& target);
  void step(Target& target, Attempt& attempt);
  void ask(Attempt& attempt);
  void win(Attempt& attempt, std::optional<std::string> frame);
  void hedge(Target& target);
  void redial(Target& target);
  bool is_next_due() const;
  bool is_crowded() const;
  Clock::duration patience_for(const Target& target) const;
  Clock::time_point deadline_of(const Target& target, const Attempt& attempt) const;
  static Clock::time_point hedge_time(const Target& target, Clock::duration round_trip);

  std::shared_ptr<const Upstream> upstream_;
  ConnectionPool& pool_;
  BrokerRequest request_;
  std::vector<Target> targets_;
  size_t started_ = 0;
  const Attempt* committed_ = nullptr;  // the one on which a request that is not repeatable went out
  bool ended_ = false;
  std::optional<BrokerReply> reply_;
};

/// Asked several times a second during a wait. True makes the call fail at once.
using Abandoned = std::function<bool()>;

/// Blocks until all have ended, or until `on_end`, which is told the index of each as it ends, returns false.
/// Throws std::runtime_error if abandoned.
void run_calls(const std::vector<BrokerCall*>& calls, const Abandoned& abandoned,
               const std::function<bool(size_t)>& on_end = nullptr);
BrokerReply run_call(BrokerCall call, const Abandoned& abandoned);

}  // namespace tenantry
