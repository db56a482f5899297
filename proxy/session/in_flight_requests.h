// The requests of one connection that await their replies. Replies leave in this order, the proxy's own
// among the broker's.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "base/time.h"
#include "protocol/output.h"
#include "tenancy/rules/exchange.h"

namespace tenantry {

class InFlightRequests {
 public:
  static constexpr size_t max_count = 128;
  static constexpr size_t max_bytes = size_t{1} << 20U;

  struct Request {
    std::optional<Exchange> exchange{};                   // absent if the proxy has made the reply itself,
    std::string reply{};                                  // which is here,
    std::shared_ptr<const std::string> budgeted_reply{};  // or here
    size_t bytes = 0;                                     // roughly the memory that it keeps
    Clock::time_point sent_at{};
    bool has_refusals = false;
    bool reusable = false;  // it came from `stage`
  };

  bool empty() const { return requests_.empty(); }
  size_t size() const { return requests_.size(); }
  size_t writes() const { return writes_; }
  size_t bytes() const { return bytes_; }
  /// While it is full, the client is not read. One refused entry fills it, since it can hold any number of
  /// partitions.
  bool is_full() const { return size() >= max_count || bytes_ > max_bytes || refusals_ > 0; }
  /// Whether the broker may sit on one of them, as it does on a fetch or a join.
  bool broker_may_linger() const;
  /// When the oldest of those that are wanted went to the broker.
  std::optional<Clock::time_point> first_sent(bool (*is_wanted)(Api)) const;

  /// A request that has gone to the broker.
  void add(Exchange exchange, Clock::time_point now);
  /// A reply of the proxy's own. It goes out as soon as those before it have.
  void add_reply(std::string frame, Output& to_client);
  void add_reply(std::shared_ptr<const std::string> frame, Output& to_client);

  /// For a write that is still arriving. Its memory is reused, so the caller must overwrite its names.
  Exchange& stage(Dialect dialect, int32_t correlation_id);
  const Exchange& staged() const { return *staged_.front().exchange; }
  void add_staged(Clock::time_point now);
  void drop_staged();

  /// The one that the broker answers next.
  Request& oldest() { return requests_.front(); }
  void remove_oldest(Output& to_client);

 private:
  static std::list<Request>& spares();
  void count_newest(Clock::time_point now);

  std::list<Request> requests_;
  std::list<Request> staged_;  // at most one
  size_t bytes_ = 0;
  size_t writes_ = 0;
  size_t refusals_ = 0;
};

}  // namespace tenantry
