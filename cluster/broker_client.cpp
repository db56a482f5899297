#include "cluster/broker_client.h"

#include <fmt/core.h>
#include <poll.h>

#include "protocol/frame.h"

namespace tenantry {
namespace {

/// The newest that needs no cluster or node id, and the first that shows features whose minimum is zero.
constexpr int16_t api_versions_version = 4;
/// A larger length is another protocol's greeting.
constexpr int32_t max_reply_bytes = int32_t{512} << 20;
constexpr int wait_slice_ms = 50;

}  // namespace

template <typename Call>
auto BrokerClient::with_connection(Call call, bool may_repeat) {
  for (bool fresh = is_spent();; fresh = true) {
    try {
      if (fresh) connect();
      return call();
    } catch (const std::runtime_error& error) {
      // Brokers close idle connections, so an old one that has ended says nothing about the broker.
      const bool stale = may_repeat && !fresh && channel_.ended();
      channel_ = {};
      if (!stale) throw std::runtime_error(fmt::format("broker {}: {}", address_.text(), error.what()));
    }
  }
}

bool BrokerClient::is_spent() {
  pollfd socket{.fd = channel_.fd(), .events = POLLRDHUP};
  return !channel_.is_open() || Clock::now() >= renew_at_ || poll(&socket, 1, 0) > 0;
}

BrokerClient::BrokerClient(std::shared_ptr<const Upstream> upstream, HostPort address, Abandoned abandoned)
    : upstream_(std::move(upstream)), address_(std::move(address)), abandoned_(std::move(abandoned)) {
  with_connection([] {});
}

bool BrokerClient::speaks(Api api, int16_t version) const {
  const auto range = versions_.find(static_cast<int16_t>(api));
  return range != versions_.end() && range->second.max >= version;
}

Value BrokerClient::call(Api api, const Value& request, int16_t at_most) {
  return with_connection([&] { return ask(newest_dialect(versions_, api, at_most), request); });
}

Value BrokerClient::call_once(Api api, const Value& request) {
  return with_connection([&] { return ask(newest_dialect(versions_, api), request); }, false);
}

std::string BrokerClient::forward(std::string_view frame) {
  return with_connection(
      [&] {
        deadline_ = Clock::time_point::max();
        return round_trip(frame);
      },
      false);
}

Value BrokerClient::ask(Dialect dialect, const Value& request) {
  deadline_ = Clock::now() + answer_limit;
  Value reply = exchange(dialect, request);
  answered_after_versions_ = true;
  return reply;
}

Value BrokerClient::refresh_versions() {
  return with_connection([&] {
    deadline_ = Clock::now() + silence_limit;
    return ask_versions();
  });
}

void BrokerClient::connect() {
  const Clock::time_point start = Clock::now();
  answered_after_versions_ = false;
  versions_.clear();
  open_socket();
  if (upstream_->tls) {
    channel_.start_tls(std::make_unique<TlsSession>(*upstream_->tls, address_.host));
    while (!channel_.tls()->established()) receive();
  }
  ask_versions();
  renew_at_ = Clock::time_point::max();
  if (!upstream_->account) return;
  BrokerLogin login(*upstream_, versions_);
  for (std::optional<std::string> frame = login.first_frame(); frame;)
    frame = login.next_frame(round_trip(*frame));
  if (const auto after = login.renew_after()) renew_at_ = start + *after;
}

void BrokerClient::open_socket() {
  std::string why = "its name has no address";
  const std::vector<SocketAddress> addresses = resolve(address_);
  const Clock::time_point start = Clock::now();
  for (size_t index = 0; index < addresses.size(); ++index) {
    deadline_ = start + silence_limit * (index + 1) / addresses.size();
    channel_ = Channel(start_connecting(addresses[index]));
    try {
      if (!channel_.is_open()) throw std::runtime_error(describe_errno(errno));
      wait(true);
      if (const int error = connect_error(channel_.fd()); error != 0)
        throw std::runtime_error(describe_errno(error));
      deadline_ = start + silence_limit;
      return;
    } catch (const std::runtime_error& error) {
      why = error.what();
    }
  }
  throw std::runtime_error(why);
}

Value BrokerClient::ask_versions() {
  Value request = new_request(Api::api_versions);
  request["ClientSoftwareName"].set(own_client_id);
  request["ClientSoftwareVersion"].set("1");
  const bool known = speaks(Api::api_versions);
  Value reply = exchange(known ? newest_dialect(versions_, Api::api_versions, api_versions_version)
                               : Dialect(Api::api_versions, api_versions_version),
                         request);
  const auto learn = [&] {
    versions_.clear();
    for (const Value& api : reply["ApiKeys"].items()) {
      versions_[static_cast<int16_t>(api["ApiKey"].number())] = {
          static_cast<int16_t>(api["MinVersion"].number()), static_cast<int16_t>(api["MaxVersion"].number())};
    }
  };
  learn();
  if (reply["ErrorCode"].error() == ErrorCode::unsupported_version) {
    reply = exchange(speaks(Api::api_versions)
                         ? newest_dialect(versions_, Api::api_versions, api_versions_version)
                         : Dialect(Api::api_versions, 0),
                     request);
    learn();
  }
  if (reply["ErrorCode"].error() != ErrorCode::none) {
    throw std::runtime_error("it answers ApiVersions with " + name_of(reply["ErrorCode"].error()));
  }
  return reply;
}

Value BrokerClient::exchange(Dialect dialect, const Value& request) {
  std::string frame;
  correlation_id_ = correlation_id_ % INT32_MAX + 1;
  write_request(frame, dialect, correlation_id_, own_client_id, request);
  return read_reply(round_trip(frame), dialect, correlation_id_);
}

std::string BrokerClient::round_trip(std::string_view frame) {
  channel_.write(frame);
  std::string reply;
  while (true) {
    reply += receive();
    if (!channel_.tls() && looks_like_tls(reply)) {
      throw std::runtime_error("it speaks TLS, and this side speaks plaintext; set tls on the cluster");
    }
    if (reply.size() < frame_length_size) continue;
    const auto size = Reader(reply).number<int32_t>();
    if (size < 0 || size > max_reply_bytes) throw std::runtime_error("it does not speak Kafka's protocol");
    if (reply.size() >= frame_length_size + static_cast<size_t>(size))
      return reply.substr(frame_length_size, static_cast<size_t>(size));
  }
}

std::string_view BrokerClient::receive() {
  thread_local std::vector<char> buffer(Channel::buffer_size);
  if (!channel_.ended()) {
    if (!channel_.readable()) wait(channel_.congested());
    channel_.flush();
    const uint64_t before = channel_.bytes_received();
    const std::string_view bytes = channel_.readable() ? channel_.read(buffer) : std::string_view{};
    if (channel_.bytes_received() != before) deadline_ = std::max(deadline_, Clock::now() + answer_limit);
    if (!channel_.ended() || !bytes.empty()) return bytes;
  }
  std::string why = channel_.fault().empty() ? "it closed the connection" : channel_.fault();
  if (channel_.tls() != nullptr && channel_.bytes_received() == 0) {
    why += " in the TLS handshake; if it speaks plaintext, remove tls from the cluster";
  } else if (!versions_.empty() && !answered_after_versions_ && !upstream_->account) {
    why += "; if it demands a SASL login, set sasl on the cluster";
  }
  throw std::runtime_error(why);
}

void BrokerClient::wait(bool to_write) {
  pollfd socket{.fd = channel_.fd(), .events = static_cast<int16_t>(POLLIN | (to_write ? POLLOUT : 0))};
  while (poll(&socket, 1, wait_slice_ms) <= 0) {
    if (Clock::now() >= deadline_) throw std::runtime_error("it does not answer in time");
    if (abandoned_ && abandoned_()) throw std::runtime_error("its answer is no longer wanted");
  }
  channel_.notify((socket.revents & POLLIN) != 0, (socket.revents & POLLOUT) != 0,
                  (socket.revents & (POLLHUP | POLLERR)) != 0);
}

Value metadata_request(bool all_topics) {
  Value request = new_request(Api::metadata);
  request["AllowAutoTopicCreation"].set(int64_t{0});
  if (all_topics) request["Topics"].set_null();
  return request;
}

HostPort address_in(const Value& broker) {
  return {std::string(broker["Host"].text()), static_cast<uint16_t>(broker["Port"].number())};
}

}  // namespace tenantry
