// A connection's life, from accepting to closing.
#include "proxy/connection/connection.h"

#include <fmt/core.h>

#include "net/proxy_header.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How long a closed connection may take to deliver what was already accepted.
constexpr auto linger_limit = 5s;
/// A client that waits for the broker is not idle: a rebalance can take many minutes.
constexpr std::chrono::seconds broker_patience = 1h;
/// A thread that runs out of memory may be unable to say so.
constexpr std::chrono::seconds longest_job = 2min;

}  // namespace

Connection::Connection(Worker& worker, uint64_t id, AcceptedSocket accepted)
    : ConnectionHost(worker, accepted),
      id_(id),
      client_(std::move(accepted.socket)),
      session_(*this),
      requests_(*this, Peer::client),
      replies_(*this, Peer::broker),
      deadline_(now() + limits().login_time),
      active_at_(now()) {}

void Connection::start() {
  if (!worker().poller().watch(client_.fd(), requests_))
    close("cannot watch its socket: " + describe_errno(errno));
  run();
}

void Connection::Flow::on_ready(bool readable, bool writable, bool hung_up) noexcept {
  connection.channel_of(from).notify(readable, writable, hung_up);
  connection.guarded([this](Connection& owner) { owner.run(from == Peer::broker); });
}

BrokerLink::Means Connection::means() {
  return {shared_cluster().brokers, worker().poller(), replies_, worker().buffer()};
}

void Connection::run(bool broker_event) {
  if (phase_ == Phase::proxy_header) read_proxy_header();
  if (phase_ == Phase::handshake) continue_handshake();
  if (phase_ == Phase::serving && link_.started() && !link_.ready()) link_.advance(means(), broker_event);
  if (phase_ == Phase::serving) relay();
  if (phase_ == Phase::serving) count_backlog();
  if (phase_ == Phase::serving) check_ends();
  if (phase_ == Phase::closing) linger();
}

void Connection::read_proxy_header() {
  ProxyHeader header;
  if (listener().proxy_protocol) {
    if (!client_.readable()) return;
    header = parse_proxy_header(client_.peek(worker().buffer().first(max_proxy_header)));
    if (header.state == ProxyHeader::State::invalid)
      return close("it sent no valid PROXY header, and this listener has proxy_protocol");
    if (header.state == ProxyHeader::State::incomplete) {
      if (client_.ended()) close("the client closed it", true);
      return;
    }
    client_.read(worker().buffer(), header.size);
    client_.notify(true, false, false);
  }
  if (std::optional<std::string> reason = enter_from(std::move(header.client))) return close(*reason);
  if (listener_tls()) client_.start_tls(std::make_unique<TlsSession>(*listener_tls()));
  phase_ = Phase::handshake;
}

void Connection::continue_handshake() {
  if (const TlsSession* tls = client_.tls()) {
    client_.flush();
    while (client_.readable() && !tls->established()) requests_.carry += client_.read(worker().buffer());
    requests_.unfed = requests_.has_carry();
    if (!client_.fault().empty()) return close(client_.fault());
    if (!tls->established()) {
      if (client_.ended()) close("the client closed it in the TLS handshake", client_.bytes_received() == 0);
      return;
    }
  }
  phase_ = Phase::routing;
  route(true);
}

void Connection::route(bool may_wait) {
  const TlsSession* tls = client_.tls();
  if (const std::optional<std::string> reason = choose_route(tls != nullptr ? tls->server_name() : "")) {
    if (!may_wait) return close(*reason);
    // The broker may have joined since the last look.
    return shared_cluster().brokers.refresh([&owner = worker(), id = id_] {
      owner.post(id, [](Connection& connection) {
        if (connection.phase_ == Phase::routing) connection.route(false);
        connection.run();
      });
    });
  }
  std::optional<std::string> fault;
  if (!listener().fixed_client.empty()) {
    fault = session_.authenticator().assume(listener().fixed_client);
  } else if (tls != nullptr && !listener().tls->authorities.empty()) {
    session_.authenticator().offer_certificate(tls->peer_name(), tls->peer_expiry());
  }
  if (fault) return close(*fault);
  phase_ = Phase::serving;
}

bool Connection::broker_ready() {
  if (!link_.started()) link_.open(means(), broker_id(), id_);
  if (!link_.ready() || !link_.expires()) return link_.ready();
  // The broker ends a connection whose next request finds the login expired. It takes requests one at a
  // time, so holding one back behind a slow one costs nothing.
  if (session_.broker_may_linger()) return false;
  if (!link_.renewal_due(now())) return true;
  const bool all_sent = worker().to_broker.empty() && !link_.channel.congested();
  if (all_sent && session_.replies_awaited() == 0) link_.renew(means());
  return link_.ready();
}

void Connection::check_ends() {
  // What it sent before it closed is still passed on, which a quota or a hung broker can make slow.
  if (client_.hung_up()) leave();
  const bool mid_frame = requests_.has_carry() || session_.frame_left(Peer::client) > 0;
  if (client_.ended() && (!client_.fault().empty() || (!requests_.unfed && !requests_.waiting))) {
    if (mid_frame && !requests_.unfed) return close("the client closed it in the middle of a frame");
    const bool tls_fault = client_.tls() != nullptr && !client_.tls()->fault().empty();
    return close(client_.fault().empty() ? "the client closed it" : client_.fault(), !tls_fault);
  }
  const Channel& broker = link_.channel;
  if (link_.ready() && broker.ended() && !replies_.unfed && !replies_.waiting) {
    const std::string why = broker.fault().empty() ? "" : ": " + broker.fault();
    return close(fmt::format("broker {} closed its side{}", link_.broker_id(), why),
                 session_.replies_awaited() == 0);
  }
  if (session_.draining() && !session_.is_busy()) {
    close("the proxy is stopping", true);
  }
}

bool Connection::Stall::check(bool waiting, uint64_t bytes, uint64_t enough, Clock::time_point now,
                              Clock::duration limit) {
  if (!waiting || !since || bytes - bytes_then >= enough) {
    since = waiting ? std::optional(now) : std::nullopt;
    bytes_then = bytes;
  }
  return since && now - *since >= limit;
}

void Connection::check_deadlines() {
  const Limits& limit = limits();
  Authenticator& authenticator = session_.authenticator();
  if (authenticator.session() == nullptr && now() >= deadline_) {
    const std::optional<std::string> fault =
        authenticator.may_use_certificate()
            ? authenticator.use_certificate()
            : fmt::format("it did not log in within {} s (login_seconds)", limit.login_time.count());
    if (fault) return close(*fault);
  }
  if (phase_ != Phase::serving) return;
  if (port_has_passed_on()) return close("its port has passed to another broker", true);
  if (const std::optional<std::string> fault = authenticator.credential_fault(session_.is_busy()))
    return close(*fault);
  if (client_.hung_up() && now() - active_at_ >= limit.stall_time) return close("the client closed it", true);
  const Clock::duration patience = session_.replies_awaited() > 0 ? broker_patience : 0s;
  if (now() - std::max(active_at_, session_.throttled_until()) >= limit.idle_time + patience) {
    return close(fmt::format("it was idle for {} s (idle_seconds)", limit.idle_time.count()));
  }
  for (const Flow* flow : {&requests_, &replies_}) {
    if (!flow->room_wanted_since || now() - *flow->room_wanted_since < limit.stall_time) continue;
    return close(fmt::format("its frame found no room in {} s (buffered_bytes, stall_seconds)",
                             limit.stall_time.count()));
  }

  // A frame that takes room from others must arrive at a real pace; any other, at any pace.
  const uint64_t enough = session_.holds_room(Peer::client) ? uint64_t{64} << 10U : 1;
  const bool owes_bytes = (requests_.has_carry() || session_.frame_left(Peer::client) > 0) &&
                          !requests_.unfed && !requests_.waiting && !client_.readable();
  if (sending_.check(owes_bytes, client_.bytes_received(), enough, now(), limit.stall_time)) {
    return close(fmt::format("it stalled for {} s in the middle of a frame (stall_seconds)",
                             limit.stall_time.count()));
  }
  if (reading_.check(client_.congested(), client_.bytes_sent(), 1, now(), limit.stall_time)) {
    close(fmt::format("it read nothing for {} s (stall_seconds)", limit.stall_time.count()));
  }
}

void Connection::check_waits() {
  // A client's close arrives only after its last bytes, for which a full socket has no room.
  const bool held_up = requests_.unfed || requests_.waiting || link_.channel.congested();
  if (held_up && now() - active_at_ >= 200ms && !std::exchange(widened_, true)) client_.widen_window();
  for (const Flow* flow : {&requests_, &replies_}) {
    if (flow->waiting && now() - flow->waiting_since >= longest_job)
      return close(fmt::format("its look-up or job had no answer in {} s", longest_job.count()));
  }
}

void Connection::on_tick() {
  if (phase_ == Phase::serving && (client_.has_low_water() || link_.channel.has_low_water())) {
    // A slow sender's bytes wake nobody, and it must not be taken for a stalled one.
    for (Channel* channel : {&client_, &link_.channel})
      channel->notify(channel->has_low_water(), false, false);
    run();
  }
  if (phase_ == Phase::serving) check_waits();
  if (phase_ < Phase::closing) check_deadlines();
  if (phase_ == Phase::closing || (link_.started() && !link_.ready())) run();
}

void Connection::on_reload(const Snapshot& before) {
  if (phase_ >= Phase::closing) return;
  const ListenerConfig& old = before.config->listeners[listener_index()];
  const auto needs_certificate = [](const ListenerConfig& config) {
    return config.tls && !config.tls->authorities.empty();
  };
  if (old.fixed_client != listener().fixed_client || old.tls.has_value() != listener().tls.has_value() ||
      needs_certificate(old) != needs_certificate(listener())) {
    close("its listener now takes logins in another way");
  } else if (needs_certificate(old) && old.tls->authorities != listener().tls->authorities &&
             client_.tls() != nullptr && !client_.tls()->peer_is_trusted_by(*listener_tls())) {
    close("after the reload, its certificate is no longer trusted");
  } else if (const std::optional<std::string> fault = session_.authenticator().follow_policy()) {
    close("after the reload, " + *fault);
  }
  if (phase_ == Phase::closing) linger();
}

void Connection::drain() {
  session_.drain();
  if (phase_ < Phase::serving) close("the proxy is stopping", true);
  run();
}

void Connection::close(std::string_view reason, bool routine) {
  if (phase_ >= Phase::closing) return;
  phase_ = Phase::closing;
  deadline_ = now() + linger_limit;
  leave();
  if (!link_.ready()) link_.channel = {};
  // Balancers and Kubernetes probe a port by connecting and saying nothing.
  log_close(reason, routine || (client_.ended() && client_.bytes_received() == 0));
}

/// What each side was given is a true beginning of its stream, though perhaps not of whole frames.
void Connection::abandon(const char* reason) noexcept {
  try {
    close(reason);
    if (phase_ == Phase::closing) linger();
  } catch (...) {
    retire();
  }
}

void Connection::retire() noexcept {
  if (std::exchange(phase_, Phase::closed) != Phase::closed) worker().retire(id_);
}

/// Delivers what each side was already given. Closing a socket with unread bytes resets it, which can
/// destroy what the peer has not read yet, so those are read and dropped first.
void Connection::linger() {
  for (Channel* channel : {&client_, &link_.channel}) {
    if (!channel->is_open()) continue;
    channel->flush();
    constexpr int max_reads = 16;
    for (int reads = 0; reads < max_reads && channel->readable(); ++reads) channel->read(worker().buffer());
  }
  if (client_.is_open() && !client_.congested()) client_.close();
  Channel& broker = link_.channel;
  if (broker.is_open() && !broker.congested()) {
    // A frame that the client abandoned is never completed: the broker sees the stream end within it.
    if (broker.ended() || session_.replies_awaited() == 0) {
      broker.close();
    } else if (!std::exchange(broker_told_, true)) {
      broker.stop_writing();
    }
  }
  if ((client_.is_open() || broker.is_open()) && now() < deadline_) return;
  retire();
}

}  // namespace tenantry
