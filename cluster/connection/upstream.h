// How the proxy reaches a cluster and logs in to it.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cluster/connection/connection_queue.h"
#include "cluster/connection/round_trips.h"
#include "config/model/config.h"
#include "net/tls.h"
#include "protocol/value.h"
#include "tenancy/login/sasl_client.h"

namespace tenantry {

inline constexpr std::string_view own_client_id = "tenantry";
/// What an admin call grants a broker that has been near, to show that it is there.
inline constexpr std::chrono::milliseconds silence_limit{1800};
/// For each other step of a connection or a request.
inline constexpr std::chrono::seconds answer_limit{10};
/// The most that a broker can make the proxy hold: in a greeting, a login or a list of brokers; in any other
/// reply to a call of the proxy's own; and in decoded values of about 50 bytes each.
inline constexpr size_t login_reply_limit = size_t{1} << 20U;
inline constexpr size_t own_reply_limit = size_t{64} << 20U;
inline constexpr size_t own_reply_values = 3'000'000;

using ApiRanges = std::map<int16_t, Versions>;

bool has_version(const ApiRanges& broker, Api api, int16_t at_least = 0);
/// The newest version that both we and the broker have. Throws std::runtime_error if there is none.
Dialect newest_dialect(const ApiRanges& broker, Api api, int16_t at_most = Versions{}.max);

/// Decodes a frame without its length. Throws std::runtime_error if it is not the reply to that request.
/// `skips_topics` leaves a Metadata reply's topics out.
Value read_reply(std::string_view frame, Dialect dialect, int32_t correlation_id, bool skips_topics = false);

struct Upstream {
  explicit Upstream(ClusterConfig cluster);

  ClusterConfig config;
  std::optional<TlsContext> tls;
  std::shared_ptr<const SaslAccount> account;  // null without SASL
  std::unique_ptr<ConnectionQueue> queue;      // for clients' links; null unless they are paced
  /// Only the broker watch writes it, so without one every broker is given time to be far away.
  mutable RoundTrips round_trips;
};

/// One SASL login to a broker, first or renewed: frames in, frames out.
class BrokerLogin {
 public:
  BrokerLogin(const Upstream& upstream, const ApiRanges& versions);

  std::string first_frame() const;
  /// `reply` is a frame without its length. Gives the next frame to send, or nothing once the login is
  /// done. Throws std::runtime_error with the cause if it failed.
  std::optional<std::string> next_frame(std::string_view reply);
  /// When to log in again, counted from the start of this login; nothing if the broker sets no limit.
  std::optional<std::chrono::milliseconds> renew_after() const;

 private:
  std::optional<std::string> answer(const Value& reply);

  std::string mechanism_;
  std::shared_ptr<const SaslAccount> account_;
  std::unique_ptr<SaslClient> sasl_;
  Dialect authenticate_;
  bool handshaken_ = false;
  std::chrono::milliseconds lifetime_{0};
};

}  // namespace tenantry
