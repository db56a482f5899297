// One client's socket and its broker's, with the loop that drives their conversation.
#pragma once

#include <exception>
#include <functional>
#include <string>

#include "proxy/connection/broker_link.h"
#include "proxy/connection/connection_host.h"
#include "proxy/session/client_session.h"

namespace tenantry {

class Connection final : private ConnectionHost {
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

  void start();
  void on_tick();
  void on_reload(const Snapshot& before);
  void drain();

 private:
  enum class Phase : uint8_t { proxy_header, handshake, routing, serving, closing, closed };

  /// The traffic from one peer.
  struct Flow final : Poller::Watcher {
    Flow(Connection& owner, Peer source) : connection(owner), from(source) {}
    void on_ready(bool readable, bool writable, bool hung_up) noexcept override;
    bool has_carry() const { return !carry.empty(); }

    Connection& connection;
    Peer from;
    bool unfed = false;      // the conversation has more to do before it needs new bytes
    bool waiting = false;    // on another thread or a timer
    bool spliced = false;    // so the next frame is probably large too
    bool gathering = false;  // its bytes are left to pile up in the socket
    size_t wanted = 0;       // the size that `carry` must reach to be of use
    size_t last_read = 0;
    size_t carry_used = 0;  // of its front
    std::string carry;      // read, and not yet taken by the conversation
    std::optional<Clock::time_point> room_wanted_since;
    Clock::time_point waiting_since;
  };

  /// Notices a peer that moves too few bytes while something waits for them.
  struct Stall {
    bool check(bool waiting, uint64_t bytes, uint64_t enough, Clock::time_point now, Clock::duration limit);

    std::optional<Clock::time_point> since;
    uint64_t bytes_then = 0;
  };

  bool broker_ready() override;
  std::string local_host() override { return local_address(client_.fd()).host; }

  // connection.cpp: from accepting to closing
  void run(bool broker_event = false);
  void read_proxy_header();
  void continue_handshake();
  void route(bool may_wait);
  void check_deadlines();
  void check_ends();
  void check_waits();
  void close(std::string_view reason, bool routine = false);
  void linger();
  void abandon(const char* reason) noexcept;
  void retire() noexcept;
  BrokerLink::Means means();

  // connection_relay.cpp: moving bytes
  void relay();
  bool window_is_full() const;
  bool lets_requests_gather();
  bool has_many_writes_out() const;
  void let_replies_gather();
  void choose_low_water(Flow& flow);
  bool advance(Flow& flow);
  bool splice(Flow& flow);
  bool feed(Flow& flow, std::string_view fresh);
  size_t read_size();
  void count_backlog();
  void obey(Flow& flow, Step next);
  void start_job(Flow& flow, step::Work work);
  void look_up(Flow& flow, const Lookup& lookup);
  void wait_until(Flow& flow, Clock::time_point when);
  void start_waiting(Flow& flow);
  void resume(Peer from);
  Flow& flow_of(Peer from) { return from == Peer::client ? requests_ : replies_; }
  Channel& channel_of(Peer peer) { return peer == Peer::client ? client_ : link_.channel; }

  uint64_t id_;
  Phase phase_ = Phase::proxy_header;
  bool turn_booked_ = false;
  bool broker_told_ = false;  // that nothing more will come
  bool widened_ = false;
  Channel client_;
  BrokerLink link_;
  ClientSession session_;
  Flow requests_;
  Flow replies_;
  Clock::time_point deadline_;  // to log in by, or to finish closing by
  Clock::time_point active_at_;
  Stall sending_;
  Stall reading_;
  Reservation backlog_;
};

}  // namespace tenantry
