#include "cluster/connection/broker_connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "net/resolver.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

/// The newest that needs no cluster or node id, and the first that shows features whose minimum is zero.
constexpr int16_t api_versions_version = 4;
/// A larger length is another protocol's greeting.
constexpr int32_t largest_kafka_frame = int32_t{512} << 20;

ApiRanges ranges_in(const Value& reply) {
  ApiRanges ranges;
  for (const Value& api : reply["ApiKeys"].items()) {
    ranges[static_cast<int16_t>(api["ApiKey"].number())] = {static_cast<int16_t>(api["MinVersion"].number()),
                                                            static_cast<int16_t>(api["MaxVersion"].number())};
  }
  return ranges;
}

Dialect versions_dialect_for(const ApiRanges& ranges) {
  return ranges.contains(static_cast<int16_t>(Api::api_versions))
             ? newest_dialect(ranges, Api::api_versions, api_versions_version)
             : Dialect(Api::api_versions, 0);
}

}  // namespace

std::optional<std::string> take_reply(std::string& received, size_t limit) {
  if (received.size() < frame_length_size) return std::nullopt;
  const auto length = Reader(received).number<int32_t>();
  if (length < 0 || length > largest_kafka_frame)
    throw std::runtime_error("it does not speak Kafka's protocol");
  const auto size = static_cast<size_t>(length);
  if (size > limit)
    throw std::runtime_error(fmt::format("its reply of {} bytes exceeds the limit of {}", size, limit));
  if (received.size() < frame_length_size + size) {
    // Growing by doubling would hold the reply twice. Pages cost nothing until they are written.
    received.reserve(frame_length_size + size);
    return std::nullopt;
  }
  if (received.size() > frame_length_size + size) throw std::runtime_error("it sends more than it was asked");
  std::string frame = std::exchange(received, {});
  frame.erase(0, frame_length_size);
  return frame;
}

BrokerConnection::BrokerConnection(std::shared_ptr<const Upstream> upstream, HostPort name,
                                   const SocketAddress& address,
                                   std::shared_ptr<const BrokerVersions> assumed)
    : upstream_(std::move(upstream)),
      name_(std::move(name)),
      outbound_(address, upstream_->tls ? &*upstream_->tls : nullptr, name_.host),
      versions_(std::move(assumed)) {}

std::optional<std::string> BrokerConnection::advance() {
  outbound_.advance();
  const Channel& channel = outbound_.channel;
  if (channel.tls() == nullptr && !has_served_ && looks_like_tls(outbound_.received))
    throw std::runtime_error("it speaks TLS, and this side speaks plaintext; set tls on the cluster");
  std::optional<std::string> frame = take_reply(outbound_.received, reply_limit_);
  if (!frame) {
    if (channel.ended()) explain_end();
    if (phase_ == Phase::connecting && outbound_.is_established())
      versions_ ? log_in() : ask_versions({Api::api_versions, api_versions_version});
    return std::nullopt;
  }
  outbound_.note_progress();
  reply_limit_ = login_reply_limit;
  switch (phase_) {
    case Phase::asking_versions: take_versions(*frame); return std::nullopt;
    case Phase::logging_in: continue_login(*frame); return std::nullopt;
    case Phase::asking:
      phase_ = Phase::idle;
      has_served_ = true;
      return frame;
    default: throw std::runtime_error("it sends more than it was asked");
  }
}

void BrokerConnection::write(std::string_view frame, Phase phase) {
  phase_ = phase;
  sent_at_ = Clock::now();
  outbound_.channel.write(frame);
  outbound_.note_progress();
}

void BrokerConnection::send(std::string_view frame, size_t reply_limit) {
  reply_limit_ = reply_limit;
  write(frame, Phase::asking);
}

void BrokerConnection::ping() {
  ask_versions(versions_dialect_for(versions_->ranges));
}

void BrokerConnection::ask_versions(Dialect dialect) {
  Value request = new_request(Api::api_versions);
  request["ClientSoftwareName"].set(own_client_id);
  request["ClientSoftwareVersion"].set("1");
  std::string frame;
  write_request(frame, versions_dialect_.emplace(dialect), next_correlation_id(), own_client_id, request);
  write(frame, Phase::asking_versions);
}

void BrokerConnection::take_versions(std::string_view frame) {
  round_trip_ = Clock::now() - sent_at_;
  Value reply = read_reply(frame, *versions_dialect_, correlation_id_);
  ApiRanges ranges = ranges_in(reply);
  const ErrorCode error = reply["ErrorCode"].error();
  if (error == ErrorCode::unsupported_version) {
    if (const Dialect older = versions_dialect_for(ranges); older.version < versions_dialect_->version)
      return ask_versions(older);
  }
  if (error != ErrorCode::none) throw std::runtime_error("it answers ApiVersions with " + name_of(error));
  versions_ = std::make_shared<const BrokerVersions>(BrokerVersions{std::move(ranges), std::move(reply)});
  log_in();
}

void BrokerConnection::log_in() {
  phase_ = Phase::idle;
  if (std::exchange(logged_in_, true) || !upstream_->account) return;
  login_began_ = Clock::now();
  write(login_.emplace(*upstream_, versions_->ranges).first_frame(), Phase::logging_in);
}

void BrokerConnection::continue_login(std::string_view frame) {
  if (const std::optional<std::string> next = login_->next_frame(frame))
    return write(*next, Phase::logging_in);
  if (const auto after = login_->renew_after()) renew_at_ = login_began_ + *after;
  login_.reset();
  phase_ = Phase::idle;
}

void BrokerConnection::explain_end() const {
  const Channel& channel = outbound_.channel;
  std::string why = channel.cause_of_end();
  if (channel.tls() != nullptr && channel.bytes_received() == 0) {
    why += " in the TLS handshake; if it speaks plaintext, remove tls from the cluster";
  } else if (phase_ == Phase::asking && !has_served_ && !upstream_->account) {
    why += "; if it demands a SASL login, set sasl on the cluster";
  }
  throw std::runtime_error(why);
}

bool BrokerConnection::is_spent() const {
  pollfd socket{.fd = outbound_.channel.fd(), .events = POLLRDHUP};
  return Clock::now() >= renew_at_ || outbound_.channel.ended() || poll(&socket, 1, 0) > 0;
}

std::unique_ptr<BrokerConnection> ConnectionPool::take(const std::shared_ptr<const Upstream>& upstream,
                                                       const HostPort& name) {
  const auto entry = idle_.extract(name.text());
  if (!entry || entry.mapped()->upstream() != upstream || entry.mapped()->is_spent()) return nullptr;
  // What still answers at an address that the name has left may be another broker by now.
  const std::vector<SocketAddress> addresses = look_up_name(name).addresses;
  if (std::ranges::find(addresses, entry.mapped()->outbound().address()) == addresses.end()) return nullptr;
  return std::move(entry.mapped());
}

std::unique_ptr<BrokerConnection> ConnectionPool::take_only() {
  return std::move(idle_.extract(idle_.begin()).mapped());
}

void ConnectionPool::put(std::unique_ptr<BrokerConnection> connection) {
  const std::string key = connection->name().text();
  idle_.insert_or_assign(key, std::move(connection));
}

void ConnectionPool::keep_only(const std::vector<HostPort>& names) {
  std::set<std::string> keys;
  for (const HostPort& name : names) keys.insert(name.text());
  std::erase_if(idle_, [&](const auto& entry) { return !keys.contains(entry.first); });
}

}  // namespace tenantry
