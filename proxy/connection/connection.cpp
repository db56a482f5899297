#include "proxy/connection/connection.h"

#include <fmt/core.h>

#include "net/proxy_header.h"
#include "proxy/connection/broker_choice.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How long a closed connection may take to deliver what was already accepted.
constexpr auto linger_limit = 5s;
constexpr auto room_retry = 10ms;

}  // namespace

Connection::Connection(Worker& worker, uint64_t id, AcceptedSocket accepted)
    : ConnectionHost(worker, accepted),
      id_(id),
      client_(std::move(accepted.socket)),
      session_(*this),
      relay_(*this, *this, session_, client_, link_.channel, worker.buffers),
      deadlines_(now()),
      phase_ends_(now() + limits().login_time) {}

void Connection::start() {
  if (!worker().poller().watch(client_.fd(), client_watcher_))
    close("cannot watch its socket: " + describe_errno(errno));
  run();
}

void Connection::SocketWatcher::on_ready(bool readable, bool writable, bool hung_up) noexcept {
  channel.notify(readable, writable, hung_up);
  connection.worker().take_orders();
  connection.guarded([&](Connection& owner) {
    const uint64_t received = channel.bytes_received();
    owner.run();
    // Its bytes wait for a slow peer or a quota, and each further packet would wake the thread for nothing.
    if (readable && !is_muted && channel.readable() && channel.bytes_received() == received &&
        owner.phase_ == Phase::serving && owner.link_.ready())
      set_muted(true);
  });
}

void Connection::SocketWatcher::set_muted(bool muted) {
  is_muted = muted;
  if (channel.is_open()) connection.worker().poller().set_muted(channel.fd(), *this, muted);
}

void Connection::run() {
  if (phase_ == Phase::proxy_header) read_proxy_header();
  if (phase_ == Phase::handshake) continue_handshake();
  if (phase_ == Phase::serving) serve();
  if (phase_ == Phase::serving) check_ends();
  if (phase_ == Phase::closing) linger();
  // A channel remembers that it has bytes, so it needs news of more only once it has run out.
  for (SocketWatcher* watcher : {&client_watcher_, &broker_watcher_}) {
    if (watcher->is_muted && (!watcher->channel.readable() || phase_ != Phase::serving))
      watcher->set_muted(false);
  }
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
    while (client_.readable() && !tls->established()) relay_.add_early_bytes(client_.read(worker().buffer()));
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
  if (const std::optional<std::string> reason = choose_route()) {
    if (!may_wait) return close(*reason);
    // The broker may have joined since the last look.
    return brokers().refresh([&owner = worker(), id = id_] {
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
    session_.authenticator().offer_certificate(tls->peer().names(listener().tls->login_from),
                                               tls->peer().expiry());
  }
  if (fault) return close(*fault);
  phase_ = Phase::serving;
}

void Connection::serve() {
  if (link_.started() && !link_.ready()) link_.advance(link_driver());
  const Relay::Progress progress = relay_.run(link_.ready());
  if (phase_ != Phase::serving) return;
  if (progress != Relay::Progress::none) deadlines_.note_activity(now());
  if (progress == Relay::Progress::unfinished && !std::exchange(turn_booked_, true)) {
    worker().defer(id_, [](Connection& connection) {
      connection.turn_booked_ = false;
      connection.run();
    });
  }
  const size_t held = relay_.backlog_bytes();
  if (held < small_read && backlog_.size() == 0) return;
  worker().buffers.has_slow_peers = true;
  if (!count_backlog(account(), backlog_, held))
    close("there is no room for what it has not read (slow peers' backlog)");
}

BrokerLink::Driver Connection::link_driver() {
  return {brokers(), worker().poller(), broker_watcher_, worker().buffer(), queue_key()};
}

std::string Connection::server_name() const {
  return client_.tls() != nullptr ? client_.tls()->server_name() : "";
}

bool Connection::may_open_link() {
  if (listener().placement == Placement::fixed) return true;
  // A client that is turned away again and again backs off for seconds, and would be late for the switch.
  awaits_cluster_ =
      listener().placement == Placement::failover && count_reachable(brokers().view().get()) == 0;
  if (awaits_cluster_) return false;
  if (const std::optional<std::string> reason = choose_route()) throw std::runtime_error(*reason);
  return true;
}

/// What is in flight on a cluster that still answers may finish, or it would be stored on both.
void Connection::follow_placement() {
  const SessionState* state = session_.authenticator().session();
  if (phase_ != Phase::serving || state == nullptr || listener().placement == Placement::fixed) return;
  if (!is_moving_) {
    if (!belongs_elsewhere(state->principal.home())) return;
    const bool is_silent =
        listener().placement == Placement::failover && brokers().heard_at() + Failover::longest_lapse < now();
    is_moving_ = true;
    phase_ends_ = now() + (is_silent ? 0s : Failover::longest_lapse);
    session_.drain();
  }
  if (session_.is_busy()) {
    if (now() < phase_ends_) return;
    // A link that heals must not deliver old writes behind newer ones.
    if (link_.channel.is_open()) reset_on_close(link_.channel.fd());
    link_.channel = {};
  }
  close("its listener now serves it from another cluster", true);
  linger();
}

bool Connection::broker_ready() {
  if (!link_.started() && may_open_link()) link_.open(link_driver(), broker_id(), id_);
  if (!link_.ready()) return false;
  const bool all_sent = worker().buffers.to_broker.empty() && !link_.channel.congested();
  const LinkAction action = next_link_action(link_.renew_at(), now(), session_.in_flight(), all_sent);
  if (action == LinkAction::log_in_again) link_.renew(link_driver());
  return action != LinkAction::hold && link_.ready();
}

void Connection::check_ends() {
  // What it sent before it closed is still passed on, which a quota or a hung broker can make slow.
  if (client_.hung_up()) leave();
  if (client_.ended() && (!client_.fault().empty() || !relay_.has_work(Peer::client))) {
    if (relay_.is_within_request()) return close("the client closed it in the middle of a frame");
    const bool tls_fault = client_.tls() != nullptr && !client_.tls()->fault().empty();
    return close(client_.fault().empty() ? "the client closed it" : client_.fault(), !tls_fault);
  }
  const Channel& broker = link_.channel;
  if (link_.ready() && broker.ended() && !relay_.has_work(Peer::broker)) {
    const std::string why = broker.fault().empty() ? "" : ": " + broker.fault();
    return close(fmt::format("broker {} closed its side{}", link_.broker_id(), why),
                 session_.replies_awaited() == 0);
  }
  if (is_moving_) return follow_placement();
  if (session_.draining() && !session_.is_busy()) close("the proxy is stopping", true);
}

void Connection::check_deadlines() {
  Authenticator& authenticator = session_.authenticator();
  if (authenticator.session() == nullptr && now() >= phase_ends_) {
    const std::optional<std::string> fault =
        authenticator.may_use_certificate()
            ? authenticator.use_certificate()
            : fmt::format("it did not log in within {} s (login_seconds)", limits().login_time.count());
    if (fault) return close(*fault);
  }
  if (phase_ != Phase::serving) return;
  if (port_has_passed_on()) return close("its port has passed to another broker", true);
  if (const std::optional<std::string> fault = authenticator.credential_fault(session_.is_busy()))
    return close(*fault);
  const Activity activity{.client_hung_up = client_.hung_up(),
                          .awaits_reply = session_.replies_awaited() > 0,
                          .throttled_until = session_.throttled_until(),
                          .client_owes_bytes = relay_.is_within_request() && !client_.readable(),
                          .request_holds_room = session_.request_holds_room(),
                          .client_has_unread = client_.congested(),
                          .bytes_received = client_.bytes_received(),
                          .bytes_sent = client_.bytes_sent()};
  if (const std::optional<Timeout> timeout = deadlines_.check(activity, limits(), now()))
    close(timeout->reason, timeout->routine);
}

void Connection::on_tick() {
  if (backlog_.size() > 0) worker().buffers.has_slow_peers = true;
  if (phase_ == Phase::serving && (client_.has_low_water() || link_.channel.has_low_water())) {
    // A slow sender's bytes wake nobody, and it must not be taken for a stalled one.
    for (Channel* channel : {&client_, &link_.channel})
      channel->notify(channel->has_low_water(), false, false);
    run();
  }
  // A client's close arrives only after its last bytes, for which a full socket has no room.
  if (phase_ == Phase::serving && (relay_.has_work(Peer::client) || link_.channel.congested()) &&
      deadlines_.quiet_for(now()) >= 200ms && !std::exchange(window_widened_, true))
    client_.widen_window();
  if (phase_ < Phase::closing) check_deadlines();
  follow_placement();
  if (phase_ == Phase::closing || awaits_cluster_ || (link_.started() && !link_.ready())) run();
}

void Connection::on_reload(const Snapshot& before) {
  if (phase_ >= Phase::closing) return;
  const ListenerConfig& old = before.config->listeners[listener_index()];
  const auto needs_certificate = [](const ListenerConfig& config) {
    return config.tls && !config.tls->authorities.empty();
  };
  if (old.fixed_client != listener().fixed_client || old.tls.has_value() != listener().tls.has_value() ||
      needs_certificate(old) != needs_certificate(listener()) ||
      (needs_certificate(old) && old.tls->login_from != listener().tls->login_from &&
       session_.authenticator().is_assumed())) {
    close("its listener now takes logins in another way");
  } else if (needs_certificate(old) && old.tls->authorities != listener().tls->authorities &&
             client_.tls() != nullptr && !client_.tls()->peer().is_trusted_by(*listener_tls())) {
    close("after the reload, its certificate is no longer trusted");
  } else if (const std::optional<std::string> fault = session_.authenticator().follow_policy()) {
    close("after the reload, " + *fault);
  }
  follow_placement();
  if (phase_ == Phase::closing) linger();
}

void Connection::drain() {
  session_.drain();
  if (phase_ < Phase::serving) close("the proxy is stopping", true);
  run();
}

void Connection::on_step(Peer from, Step next) {
  const bool needs_room = std::holds_alternative<step::NeedRoom>(next);
  deadlines_.note_room(from, needs_room, now());
  if (needs_room) {
    pause_until(from, now() + room_retry);
  } else if (const auto* blocked = std::get_if<step::Blocked>(&next); blocked != nullptr && blocked->until) {
    pause_until(from, *blocked->until);
  } else if (std::holds_alternative<step::Yield>(next)) {
    pause(from);
    worker().defer(id_, [from](Connection& connection) { connection.resume(from); });
  } else if (const auto* end = std::get_if<step::Close>(&next)) {
    close(end->reason);
  } else if (auto* work = std::get_if<step::Work>(&next)) {
    start_job(from, std::move(*work));
  } else if (const Lookup* lookup = std::get_if<Lookup>(&next)) {
    look_up(from, *lookup);
  }
}

void Connection::on_replies_held(Clock::duration delay) {
  worker().call_at(now() + delay, id_, [](Connection& connection) {
    connection.relay_.release_replies();
    connection.run();
  });
}

void Connection::start_job(Peer from, step::Work work) {
  using JobKind = step::Work::Kind;
  JobPools& pools = worker().services().pools;
  JobPool& pool = work.kind == JobKind::login ? pools.logins
                  : work.kind == JobKind::jwt ? pools.issuer
                                              : pools.mapping;
  const auto job = [call = std::move(work.run), &owner = worker(), id = id_, from] {
    try {
      call();
      owner.post(id, [from](Connection& connection) { connection.resume(from); });
    } catch (...) {
      owner.post(id, [fault = std::current_exception()](Connection& /*connection*/) {
        std::rethrow_exception(fault);
      });
    }
  };
  if (!pool.submit(queue_key(), {job, presence()})) return pause_until(from, now() + room_retry);
  pause(from);
}

void Connection::look_up(Peer from, const Lookup& lookup) {
  pause(from);
  ClusterLookups source = lookups(link_.broker_id());
  start_lookup(source, lookup, [&owner = worker(), id = id_, from](LookupResult result) {
    owner.post(id, [found = std::move(result), from](Connection& connection) {
      if (!found.fault.empty()) connection.close(found.fault);
      connection.session_.answer(from, found.answers);
      connection.resume(from);
    });
  });
}

void Connection::pause_until(Peer from, Clock::time_point when) {
  pause(from);
  worker().call_at(when, id_, [from](Connection& connection) { connection.resume(from); });
}

void Connection::pause(Peer from) {
  relay_.pause(from);
  deadlines_.note_pause(from, now());
}

void Connection::resume(Peer from) {
  relay_.resume(from);
  deadlines_.note_resumption(from);
  run();
}

void Connection::close(std::string_view reason, bool routine) {
  if (phase_ >= Phase::closing) return;
  phase_ = Phase::closing;
  phase_ends_ = now() + linger_limit;
  relay_.stop();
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
  if ((client_.is_open() || broker.is_open()) && now() < phase_ends_) return;
  retire();
}

}  // namespace tenantry
