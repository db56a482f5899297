#include "cluster/connection/upstream.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cluster/login/service_account.h"
#include "protocol/codec.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

Dialect handshake_dialect() {
  return {Api::sasl_handshake, 1};
}

void check_handshake(const Value& reply, const std::string& mechanism) {
  if (reply["ErrorCode"].error() == ErrorCode::none) return;
  if (reply["ErrorCode"].error() == ErrorCode::illegal_sasl_state) {
    throw std::runtime_error(
        "it takes no SASL login on this port; remove sasl from the cluster, or use its SASL port");
  }
  std::vector<std::string> offered;
  for (const Value& name : reply["Mechanisms"].items()) offered.push_back(printable(name.text()));
  throw std::runtime_error(
      fmt::format("it does not offer the SASL mechanism {}, only {}", mechanism, fmt::join(offered, ", ")));
}

}  // namespace

bool has_version(const ApiRanges& broker, Api api, int16_t at_least) {
  const auto range = broker.find(static_cast<int16_t>(api));
  return range != broker.end() && range->second.max >= at_least;
}

Dialect newest_dialect(const ApiRanges& broker, Api api, int16_t at_most) {
  const ApiSchema& schema = schema_of(api);
  const auto theirs = broker.find(static_cast<int16_t>(api));
  const Versions shared = theirs == broker.end()
                              ? Versions{0, -1}
                              : theirs->second.overlap(schema.versions).overlap({0, at_most});
  if (shared.empty())
    throw std::runtime_error(fmt::format("it has no version of {} that the proxy speaks", schema.name));
  return {schema, shared.max};
}

Value read_reply(std::string_view frame, Dialect dialect, int32_t correlation_id, bool skips_topics) {
  Reader reader(frame);
  if (read_response_header(reader, dialect) != correlation_id) reader.fail("it answers another request");
  if (dialect.key() == Api::api_versions &&
      static_cast<ErrorCode>(Reader(reader).number<int16_t>()) == ErrorCode::unsupported_version) {
    dialect = Dialect(Api::api_versions, 0);
  }
  // A few bytes on the wire can stand for dozens of values, so a short reply has a low limit.
  constexpr size_t values_in_short_reply = 100'000;
  const bool is_short = dialect.key() == Api::api_versions || dialect.key() == Api::sasl_handshake;
  DecodeOptions options{.max_values = is_short ? values_in_short_reply : own_reply_values};
  if (skips_topics) {
    options.filter = dialect.api->response.find("Topics")->find("Name");
    options.keep = [](std::string_view) { return false; };
  }
  Value reply = decode(reader, dialect.api->response, dialect, options);
  if (!reader.ok())
    throw std::runtime_error(fmt::format("its {} reply is malformed: {}", dialect.api->name, reader.fault()));
  return reply;
}

Upstream::Upstream(ClusterConfig cluster) : config(std::move(cluster)) {
  if (config.tls) tls.emplace(*config.tls, TlsContext::Side::broker);
  if (config.sasl) account = service_account_for(*config.sasl);
  if (config.connections_per_second > 0)
    queue = std::make_unique<ConnectionQueue>(config.connections_per_second);
}

BrokerLogin::BrokerLogin(const Upstream& upstream, const ApiRanges& versions)
    : mechanism_(wire_mechanism_of(*upstream.config.sasl)),
      account_(upstream.account),
      sasl_(upstream.account->start_login()),
      authenticate_(newest_dialect(versions, Api::sasl_authenticate)) {}

std::string BrokerLogin::first_frame() const {
  Value request = new_request(Api::sasl_handshake);
  request["Mechanism"].set(mechanism_);
  std::string frame;
  write_request(frame, handshake_dialect(), 0, own_client_id, request);
  return frame;
}

std::optional<std::string> BrokerLogin::next_frame(std::string_view reply) {
  std::optional<std::string> message;
  if (!std::exchange(handshaken_, true)) {
    check_handshake(read_reply(reply, handshake_dialect(), 0), mechanism_);
    message = sasl_->first_message();
  } else {
    message = answer(read_reply(reply, authenticate_, 0));
  }
  if (!message) return std::nullopt;
  Value request = new_request(Api::sasl_authenticate);
  request["AuthBytes"].set(*message);
  std::string frame;
  write_request(frame, authenticate_, 0, own_client_id, request);
  return frame;
}

std::optional<std::string> BrokerLogin::answer(const Value& reply) try {
  if (reply["ErrorCode"].error() != ErrorCode::none)
    throw std::runtime_error("it refused the proxy's SASL login: " + printable(reply["ErrorMessage"].text()));
  lifetime_ = std::chrono::milliseconds(reply["SessionLifetimeMs"].number());
  return sasl_->next_message(reply["AuthBytes"].text());
} catch (const std::runtime_error&) {
  account_->note_refusal();
  throw;
}

std::optional<std::chrono::milliseconds> BrokerLogin::renew_after() const {
  using namespace std::chrono_literals;
  if (lifetime_ <= 0ms) return std::nullopt;
  // Half leaves time for requests that are queued at the broker. It refuses two renewals within a second.
  return std::clamp<std::chrono::milliseconds>(lifetime_ / 2, 1100ms, 24h);
}

}  // namespace tenantry
