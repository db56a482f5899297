// One client's connection, from accepting to closing. It owns the parts, and does what the session asks for.
#pragma once

#include <exception>
#include <functional>
#include <string>

#include "proxy/connection/broker_link.h"
#include "proxy/connection/connection_host.h"
#include "proxy/connection/deadlines.h"
#include "proxy/connection/relay.h"
#include "proxy/session/client_session.h"

namespace tenantry {

class Connection final : private ConnectionHost, private Relay::Owner {
 public:
  Connection(Worker& worker, uint64_t id, AcceptedSocket accepted);

  /// Every call from outside goes through this. Whatever it throws ends this connection, and nothing else.
  template <typename Call>
  void guarded(const Call& call) noexcept {
    try {
      std::invoke(call, *this);
    } catch (const std::exception& error) {
      abandon(error.what());
    } catch (...) {
      abandon("an unknown fault");
    }
  }

  /// As the client gave it; empty until it has logged in.
  const std::string& login() { return session_.authenticator().login(); }

  void start();
  void on_tick();
  void on_reload(const Snapshot& before);
  void forget_verdicts() { session_.forget_verdicts(); }
  void drain();

 private:
  enum class Phase : uint8_t { proxy_header, handshake, routing, serving, closing, closed };

  struct SocketWatcher final : Poller::Watcher {
    SocketWatcher(Connection& owner, Channel& watched) : connection(owner), channel(watched) {}
    void on_ready(bool readable, bool writable, bool hung_up) noexcept override;
    void set_muted(bool muted);

    Connection& connection;
    Channel& channel;
    bool is_muted = false;
  };

  void run();
  void read_proxy_header();
  void continue_handshake();
  void route(bool may_wait);
  void serve();
  void check_ends();
  void check_deadlines();
  void follow_placement();
  std::string server_name() const override;
  bool broker_ready() override;
  bool may_open_link();
  BrokerLink::Driver link_driver();

  void on_step(Peer from, Step next) override;
  void on_replies_held(Clock::duration delay) override;
  void start_job(Peer from, step::Work work);
  void look_up(Peer from, const Lookup& lookup);
  void pause_until(Peer from, Clock::time_point when);
  void pause(Peer from);
  void resume(Peer from);

  void close(std::string_view reason, bool routine = false);
  void linger();
  void abandon(const char* reason) noexcept;
  void retire() noexcept;

  uint64_t id_;
  Phase phase_ = Phase::proxy_header;
  bool turn_booked_ = false;
  bool broker_told_ = false;  // that nothing more will come
  bool window_widened_ = false;
  bool awaits_cluster_ = false;
  bool is_moving_ = false;  // to another cluster, by way of a new connection
  Channel client_;
  BrokerLink link_;
  SocketWatcher client_watcher_{*this, client_};
  SocketWatcher broker_watcher_{*this, link_.channel};
  ClientSession session_;
  Relay relay_;
  Deadlines deadlines_;
  Clock::time_point phase_ends_;  // to log in by, to be moved by, or to finish closing by
  Reservation backlog_;
};

}  // namespace tenantry
