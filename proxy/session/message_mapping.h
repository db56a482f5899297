// Maps whole messages: small ones on the worker, and large ones on a pool's thread. No I/O.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/frame.h"
#include "proxy/session/session_host.h"
#include "proxy/session/step.h"
#include "tenancy/rules/context.h"

namespace tenantry {

struct MappedRequest {
  std::string own_reply;         // the frame, if nothing went to the broker
  std::vector<Exchange> sent{};  // in the order of their frames
};

/// Appends the broker's frames to `to_broker`. Nothing holds if `context.must_rerun()`.
MappedRequest map_and_encode(Context& context, const RequestHeader& header, Value& request,
                             std::string& to_broker);

/// A message that is too large to map on a worker. While `map` runs on another thread, its connection has
/// lent it the session's state, and touches nothing here but `is_mapped`.
struct LargeMessage {
  /// Bounds the memory that one decoded request takes, at about 70 MB.
  static constexpr size_t max_request_values = 1'000'000;

  /// What `map` works with, and gives back.
  struct Loan {
    std::shared_ptr<SessionState> session;
    std::shared_ptr<RuleEnvironment> environment;
    Answers answers;
    Exchange exchange;
    int32_t throttle_ms = 0;
    std::optional<int64_t> fetch_bytes{};
    Reservation working_room{};  // a request's
  };

  /// Null while the budget has no room for a frame of this size.
  static std::shared_ptr<LargeMessage> begin(SessionHost& host, size_t size, Peer from);
  size_t bytes_due() const { return size - bytes.size(); }
  /// Takes its bytes from the front of `input`. False while more are to come.
  bool collect(std::string_view& input);
  /// Room to decode and map a request in; nothing while there is none.
  std::optional<Reservation> reserve_working_room(SessionHost& host) const;
  void map_request() noexcept;
  void map_reply() noexcept;

  size_t size;          // as the frame's length gives it
  Reservation room{};   // for `bytes`
  std::string bytes{};  // the frame after its length; once it is mapped, what goes to the other side
  std::optional<Loan> loan{};

  std::atomic<bool> is_mapped = false;
  // The outcome is the first of these that is set.
  std::exception_ptr fault{};
  std::optional<Lookup> lookup{};
  MappedRequest request{};

 private:
  template <typename Map>
  void run(Map map) noexcept;
};

}  // namespace tenantry
