// Moves bytes between a connection's two channels and its session.
#pragma once

#include <memory>
#include <span>

#include "net/channel.h"
#include "net/scratch.h"
#include "proxy/connection/broker_distance.h"
#include "proxy/connection/input_buffer.h"
#include "proxy/connection/low_water.h"
#include "proxy/session/client_session.h"

namespace tenantry {

/// What a thread's connections borrow for one step, so that an idle one holds none of it.
class RelayBuffers {
 public:
  std::span<char> input() { return {input_.get(), Channel::buffer_size}; }

  Scratch<Output> to_client;
  Scratch<Output> to_broker;
  /// Whether one of them has had a backlog since the last tick. If not, a read need not look at the budget.
  bool has_slow_peers = false;

 private:
  std::unique_ptr<char[]> input_ = std::make_unique_for_overwrite<char[]>(Channel::buffer_size);
};

class Relay {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    /// The session needs something other than bytes. `Again` says that it has stopped needing room.
    virtual void on_step(Peer from, Step next) = 0;
    /// Call `release_replies` and `run` after this long.
    virtual void on_replies_held(Clock::duration delay) = 0;
  };
  enum class Progress : uint8_t { none, some, unfinished };

  Relay(Owner& owner, SessionHost& host, ClientSession& session, Channel& client, Channel& broker,
        RelayBuffers& buffers)
      : owner_(owner), host_(host), session_(session), client_(client), broker_(broker), buffers_(buffers) {}

  /// Takes one turn. The broker's channel is read only while `broker_ready`, which the turn itself can
  /// change. `unfinished` asks for another once the thread's other connections have had theirs.
  Progress run(const bool& broker_ready);
  /// Nothing more is read.
  void stop() { stopped_ = true; }
  /// Requests that came with the TLS handshake.
  void add_early_bytes(std::string_view bytes);

  void pause(Peer from) { flow_of(from).paused = true; }
  void resume(Peer from) { flow_of(from).paused = false; }
  void release_replies() { replies_.gathering = false; }

  /// Whether the session has yet to act on something that this peer has sent.
  bool has_work(Peer from) const { return flow_of(from).unfed || flow_of(from).paused; }
  /// Whether part of a request has come, and the session waits for the rest.
  bool is_within_request() const;
  /// The memory that it and its channels hold for slow peers.
  size_t backlog_bytes() const;

 private:
  /// The traffic from one peer.
  struct Flow {
    InputBuffer input{};
    size_t last_read = 0;
    bool unfed = false;  // the session has more to do before it needs new bytes
    bool paused = false;
    bool needs_room = false;
    bool spliced = false;    // so the next frame is probably large too
    bool gathering = false;  // its bytes are left to pile up in the socket
  };

  bool advance(Peer from);
  bool splice(Peer from);
  bool feed(Peer from, std::string_view fresh);
  size_t read_size();
  bool requests_may_gather();
  bool replies_may_gather();
  bool broker_is_near() { return distance_.is_near() && broker_.is_near(); }
  void choose_low_water(Peer from);

  Flow& flow_of(Peer from) { return from == Peer::client ? requests_ : replies_; }
  const Flow& flow_of(Peer from) const { return from == Peer::client ? requests_ : replies_; }
  Channel& source_of(Peer from) { return from == Peer::client ? client_ : broker_; }
  Channel& target_of(Peer from) { return from == Peer::client ? broker_ : client_; }

  Owner& owner_;
  SessionHost& host_;
  ClientSession& session_;
  Channel& client_;
  Channel& broker_;
  RelayBuffers& buffers_;
  Flow requests_;
  Flow replies_;
  BrokerDistance distance_;
  bool stopped_ = false;
};

}  // namespace tenantry
