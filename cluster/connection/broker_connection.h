// One connection to a broker: it connects, learns the broker's versions and logs in. No call blocks.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/connection/upstream.h"
#include "net/outbound.h"

namespace tenantry {

/// What a broker answers to ApiVersions.
struct BrokerVersions {
  ApiRanges ranges;
  Value reply;
};

/// Throws std::runtime_error with the cause when it fails, and is of no more use then.
class BrokerConnection {
 public:
  /// With `assumed` versions, the broker is not asked for its own.
  BrokerConnection(std::shared_ptr<const Upstream> upstream, HostPort name, const SocketAddress& address,
                   std::shared_ptr<const BrokerVersions> assumed = nullptr);

  /// Gives a reply, without its length, once the one to `send` has come.
  std::optional<std::string> advance();
  /// Logged in, with nothing in flight. Only then may one of the two below be called.
  bool is_idle() const { return phase_ == Phase::idle; }
  void send(std::string_view frame, size_t reply_limit);
  /// Asks for the versions again, which shows that the broker is still there.
  void ping();

  /// Whether it has ended, or its login is about to.
  bool is_spent() const;
  int32_t next_correlation_id() { return correlation_id_ = correlation_id_ % INT32_MAX + 1; }

  const std::shared_ptr<const Upstream>& upstream() const { return upstream_; }
  const HostPort& name() const { return name_; }
  const std::shared_ptr<const BrokerVersions>& versions() const { return versions_; }
  /// Of the last ApiVersions.
  Clock::duration round_trip() const { return round_trip_; }
  Clock::time_point renew_at() const { return renew_at_; }
  const Outbound& outbound() const { return outbound_; }
  Channel release() { return std::move(outbound_.channel); }

 private:
  enum class Phase : uint8_t { connecting, asking_versions, logging_in, idle, asking };

  void write(std::string_view frame, Phase phase);
  void ask_versions(Dialect dialect);
  void take_versions(std::string_view frame);
  void log_in();
  void continue_login(std::string_view frame);
  [[noreturn]] void explain_end() const;

  std::shared_ptr<const Upstream> upstream_;
  HostPort name_;
  Outbound outbound_;
  Phase phase_ = Phase::connecting;
  std::shared_ptr<const BrokerVersions> versions_;
  std::optional<Dialect> versions_dialect_;
  std::optional<BrokerLogin> login_;
  size_t reply_limit_ = login_reply_limit;
  Clock::time_point sent_at_;
  Clock::time_point login_began_;
  Clock::time_point renew_at_ = Clock::time_point::max();
  Clock::duration round_trip_{};
  int32_t correlation_id_ = 0;
  bool logged_in_ = false;
  bool has_served_ = false;
};

/// Idle connections, one for each address. For one thread.
class ConnectionPool {
 public:
  /// Null unless there is one that is still good.
  std::unique_ptr<BrokerConnection> take(const std::shared_ptr<const Upstream>& upstream,
                                         const HostPort& name);
  /// The one that a call has just put into an empty pool.
  std::unique_ptr<BrokerConnection> take_only();
  void put(std::unique_ptr<BrokerConnection> connection);
  void keep_only(const std::vector<HostPort>& names);

 private:
  std::map<std::string, std::unique_ptr<BrokerConnection>> idle_;
};

/// Takes a whole frame, less its length, off the front. Throws std::runtime_error if it is over the limit.
std::optional<std::string> take_reply(std::string& received, size_t limit);

}  // namespace tenantry
