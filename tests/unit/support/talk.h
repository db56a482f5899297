// Drives a session as a connection does, and reads what comes out at either end.
#pragma once

#include <set>
#include <stdexcept>

#include "proxy/session/client_session.h"
#include "tenancy/rules/mapping.h"
#include "tests/unit/support/messages.h"
#include "tests/unit/support/stand_in_host.h"

namespace tenantry {

inline constexpr int32_t correlation_id = 7;

inline std::string framed(std::string_view payload) {
  std::string frame;
  Writer(frame).count(payload.size(), false);
  return frame.append(payload);
}

/// With `unknown_tags`, every struct carries a foreign name in a tagged field that no version has.
inline std::string frame_of(const Value& message, Dialect dialect, bool unknown_tags = false) {
  std::string header;
  Writer writer(header);
  if (&message.field() == &dialect.api->request) {
    write_request_header(writer, dialect, correlation_id, "client");
  } else {
    write_response_header(writer, dialect, correlation_id);
  }
  return framed(header + (unknown_tags ? UnknownTagEncoder(dialect, "beta.prod.secret").structure(message)
                                       : encoded(message, dialect)));
}

inline bool starts_with_frame(std::string_view bytes) {
  Reader reader(bytes);
  reader.count(false);
  return reader.ok();
}

inline std::set<ErrorCode> errors_in(const Value& reply) {
  std::set<ErrorCode> errors;
  for_each_leaf(reply, [&](const Value& leaf) {
    if (leaf.field().name.ends_with("ErrorCode") && leaf.number() != 0) errors.insert(leaf.error());
  });
  return errors;
}

inline std::ostream& operator<<(std::ostream& out, ErrorCode code) {
  return out << name_of(code);
}

struct Forwarded {
  Dialect dialect;
  Value request;
};

/// Reading a frame that is not exactly one well-formed message throws, which fails the test.
class Talk {
 public:
  explicit Talk(const std::shared_ptr<const Policy>& policy = usual_policy(), ServingCluster cluster = {})
      : host(policy) {
    host.serving = cluster;
    if (const auto fault = client_session.authenticator().assume(policy->clients().front().get().login())) {
      throw std::runtime_error(*fault);
    }
  }

  void feed(Peer from, std::string_view bytes) {
    std::string& unread = from == Peer::client ? from_client_ : from_broker_;
    if (splicing && unread.empty() && closed.empty() && client_session.passable(from) > 0) {
      const std::string_view run = bytes.substr(0, client_session.passable(from));
      (from == Peer::client ? to_broker : to_client) += run;
      client_session.passed(from, run.size());
      spliced += run.size();
      bytes.remove_prefix(run.size());
    }
    unread += bytes;
    while (closed.empty() && advance(from, unread)) {
    }
  }

  /// Takes what has gone to the broker.
  std::vector<Forwarded> forwarded() {
    std::vector<Forwarded> requests;
    while (!to_broker.empty()) {
      const std::string payload = take_frame(to_broker);
      Reader reader(payload);
      const RequestHeader header = read_request_header(reader);
      const Dialect dialect(static_cast<Api>(header.key), header.version);
      requests.push_back({dialect, read_rest(reader, dialect.api->request, dialect)});
    }
    return requests;
  }

  /// Takes the first reply that has gone to the client.
  Value reply(Dialect dialect) {
    const std::string payload = take_frame(to_client);
    Reader reader(payload);
    if (read_response_header(reader, dialect) != correlation_id) reader.fail("it answers another request");
    return read_rest(reader, dialect.api->response, dialect);
  }

  std::vector<Forwarded> send(Dialect dialect, const Value& request) {
    feed(Peer::client, frame_of(request, dialect));
    return forwarded();
  }

  /// The broker sends this reply, and the client gets the result.
  Value answer(Dialect dialect, const Value& response) {
    feed(Peer::broker, frame_of(response, dialect));
    return reply(dialect);
  }

  /// The broker answers each request with its own entries and no error.
  void accept(const std::vector<Forwarded>& requests) {
    for (const auto& [dialect, request] : requests) {
      feed(Peer::broker, frame_of(refusal_reply(dialect, request, {}), dialect));
    }
  }

  StandInHost host;
  ClientSession client_session{host};
  std::string to_client;
  std::string to_broker;
  std::string closed;  // the reason
  bool splicing = false;
  size_t spliced = 0;
  int jobs = 0;  // that a connection would give to a pool

 private:
  bool advance(Peer from, std::string& unread) {
    Output for_client;
    Output for_broker;
    std::string_view input = unread;
    const Step next = client_session.feed(from, input, {for_client, for_broker});
    for_client.for_each([&](std::string_view piece, const Output::Owner& /*owner*/) { to_client += piece; });
    for_broker.for_each([&](std::string_view piece, const Output::Owner& /*owner*/) { to_broker += piece; });
    unread.erase(0, unread.size() - input.size());
    if (const auto* close = std::get_if<step::Close>(&next)) closed = close->reason;
    const Lookup* lookup = std::get_if<Lookup>(&next);
    if (lookup != nullptr) {
      if (++asks_ > 100) throw std::runtime_error("the session keeps asking");
      client_session.answer(from, host.look_up(*lookup));
    }
    const auto* work = std::get_if<step::Work>(&next);
    if (work != nullptr) {
      ++jobs;
      work->run();
    }
    return lookup != nullptr || work != nullptr || std::holds_alternative<step::Again>(next) ||
           std::holds_alternative<step::Yield>(next);
  }

  std::string take_frame(std::string& bytes) const {
    if (!starts_with_frame(bytes)) throw std::runtime_error("there is no whole frame. " + closed);
    std::string payload = bytes.substr(frame_length_size, Reader(bytes).count(false));
    bytes.erase(0, frame_length_size + payload.size());
    return payload;
  }

  static Value read_rest(Reader& reader, const Field& message, Dialect dialect) {
    Value value = decode(reader, message, dialect);
    if (reader.left() > 0) reader.fail("bytes follow the message");
    if (!reader.ok()) throw std::runtime_error(title_of(dialect) + " is malformed: " + reader.fault());
    return value;
  }

  std::string from_client_;
  std::string from_broker_;
  int asks_ = 0;
};

}  // namespace tenantry
