// What a conversation needs from the process around it. Tests stand in for it, with no sockets.
#pragma once

#include "cluster/broker_watch.h"
#include "config/config.h"
#include "protocol/output.h"
#include "tenancy/login/sasl_server.h"
#include "tenancy/rules/surroundings.h"

namespace tenantry {

class Host : public Surroundings {
 public:
  virtual WallTime wall_time() const = 0;
  virtual const Limits& limits() const = 0;
  virtual const Authorities& authorities() const = 0;
  virtual std::shared_ptr<const ClusterView> cluster() const = 0;
  /// The broker that the client means to reach; nothing on the bootstrap port.
  virtual std::optional<int32_t> broker_id() const = 0;

  /// Why this client's address may not try to log in now.
  virtual std::optional<std::string> refuse_login_attempt() = 0;
  /// Records the login, or gives the reason why the connection may not stay.
  virtual std::optional<std::string> admit(const Caller& caller, std::string_view login) = 0;
  virtual void login_failed(std::string_view login, std::string_view reason) = 0;

  /// For mapping a listing on another thread. Null to map it on this one.
  virtual std::unique_ptr<Surroundings> detach() { return nullptr; }

  /// Whether a request may go to the broker now. Asking is what opens the connection to it.
  virtual bool broker_ready() = 0;
  /// Room in the memory budget, given back when the result is dropped. Null if there is none now.
  virtual Output::Owner reserve(size_t bytes) = 0;
  /// Counts bytes against the home's quota, and returns how long the client must now wait.
  virtual Clock::duration charge(const Namespace& home, Action action, size_t bytes) = 0;

  /// A whole request has been taken from a client that had logged in.
  virtual void count_request(size_t /*produced_bytes*/) {}
  /// The broker's whole reply has been passed on, this long after the request.
  virtual void count_reply(const ApiSchema& /*api*/, size_t /*fetched_bytes*/, Clock::duration /*taken*/) {}
};

}  // namespace tenantry
