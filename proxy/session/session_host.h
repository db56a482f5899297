// What a session needs from the process around it. Tests stand in for it, with no sockets.
#pragma once

#include "cluster/broker_watch.h"
#include "config/model/config.h"
#include "protocol/output.h"
#include "proxy/limits/home_account.h"
#include "proxy/limits/quota_account.h"
#include "tenancy/login/sasl_server.h"
#include "tenancy/rules/environment.h"
#include "tenancy/rules/session_state.h"

namespace tenantry {

/// What a listener tells a client before it knows the client's cluster.
struct ListenerOffer {
  std::vector<std::shared_ptr<const ClusterView>> clusters;  // those that have been reached: at least one
  bool may_fail_over = false;
};

class SessionHost {
 public:
  virtual ~SessionHost() = default;

  virtual Clock::time_point now() const = 0;
  virtual WallTime wall_time() const = 0;
  virtual const Limits& limits() const = 0;
  virtual const Authorities& authorities() const = 0;
  /// Where the client comes from.
  virtual Network address() const { return {}; }
  virtual ListenerOffer offer() const = 0;
  /// Whether the address that the client used stands for this broker.
  virtual bool is_broker(std::string_view cluster_id, int32_t node_id) const = 0;

  /// Counts a login that failed. Gives the reason if the client may not learn how it went, since its address
  /// has failed too often. `login` is empty for one that does not exist.
  virtual std::optional<std::string> limit_login(std::string_view login, bool proved) = 0;
  /// Why the listener has no cluster for the clients of this home. They are told.
  virtual std::optional<std::string> check_home(const Namespace& /*home*/) const { return std::nullopt; }
  /// Binds the connection to its cluster and its quotas, and records the login; or gives the reason why the
  /// connection may not stay.
  virtual std::optional<std::string> admit(const Principal& principal, std::string_view login) = 0;
  /// The client has logged in with this token, in place of any earlier one.
  virtual void note_token(const Client& /*client*/, const TokenDigest& /*token*/) {}
  virtual void login_failed(std::string_view login, std::string_view reason) = 0;

  /// Only after `admit`.
  virtual ServingCluster serving_cluster() const = 0;
  /// Only after `admit`.
  virtual RuleEnvironment& environment() = 0;
  /// The same for mapping a message on another thread, even after the connection has gone.
  virtual std::shared_ptr<RuleEnvironment> detach() = 0;

  /// Whether a request may go to the broker now. Asking is what opens the connection to it.
  virtual bool broker_ready() = 0;
  /// Its home's; before the login, one that all strangers share.
  virtual HomeAccount& account() = 0;
  /// Only after `admit`.
  virtual const QuotaAccounts& quota_accounts() = 0;
  /// Null unless topics' bytes are counted.
  virtual TopicMeter* topic_meter() = 0;

  /// A request or reply has left the client this far ahead of a quota.
  virtual void count_throttle(Clock::duration /*delay*/) {}
  /// A whole request has been taken from a client that had logged in.
  virtual void count_request(size_t /*produced_bytes*/) {}
  /// The broker's whole reply has been passed on, this long after the request.
  virtual void count_reply(const ApiSchema& /*api*/, size_t /*fetched_bytes*/, Clock::duration /*taken*/) {}
};

}  // namespace tenantry
