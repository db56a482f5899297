#include "proxy/session/in_flight_requests.h"

#include <algorithm>

namespace tenantry {

/// Shared by a thread's connections, so that an idle one keeps none.
std::list<InFlightRequests::Request>& InFlightRequests::spares() {
  thread_local std::list<Request> spare;
  return spare;
}

bool InFlightRequests::broker_may_linger() const {
  return std::ranges::any_of(requests_, [](const Request& request) {
    return request.exchange && request.exchange->dialect.key() != Api::produce;
  });
}

std::optional<Clock::time_point> InFlightRequests::first_sent(bool (*is_wanted)(Api)) const {
  const auto found = std::ranges::find_if(requests_, [&](const Request& request) {
    return request.exchange && is_wanted(request.exchange->dialect.key());
  });
  return found != requests_.end() ? std::optional(found->sent_at) : std::nullopt;
}

void InFlightRequests::add(Exchange exchange, Clock::time_point now) {
  requests_.push_back({std::move(exchange)});
  count_newest(now);
}

void InFlightRequests::count_newest(Clock::time_point now) {
  Request& request = requests_.back();
  request.bytes = request.exchange->footprint();
  request.has_refusals = !request.exchange->refused.empty();
  request.sent_at = now;
  if (request.has_refusals) ++refusals_;
  if (request.exchange->dialect.key() == Api::produce) ++writes_;
  bytes_ += request.bytes;
}

void InFlightRequests::add_reply(std::string frame, Output& to_client) {
  if (empty()) {
    to_client.bytes() += frame;
    return;
  }
  const size_t bytes = frame.size();
  requests_.push_back({.reply = std::move(frame), .bytes = bytes});
  bytes_ += bytes;
}

void InFlightRequests::add_reply(std::shared_ptr<const std::string> frame, Output& to_client) {
  if (empty()) return to_client.borrow(*frame, frame);
  const size_t bytes = frame->size();
  requests_.push_back({.budgeted_reply = std::move(frame), .bytes = bytes});
  bytes_ += bytes;
}

Exchange& InFlightRequests::stage(Dialect dialect, int32_t correlation_id) {
  std::list<Request>& spare = spares();
  if (spare.empty()) spare.push_front({.exchange = Exchange(dialect, 0), .reusable = true});
  staged_.splice(staged_.end(), spare, spare.begin());
  std::optional<Exchange>& exchange = staged_.front().exchange;
  auto names = std::move(exchange->names);
  auto batches = std::move(exchange->batches);
  batches.clear();
  exchange.emplace(dialect, correlation_id);
  exchange->names = std::move(names);
  exchange->batches = std::move(batches);
  return *exchange;
}

void InFlightRequests::add_staged(Clock::time_point now) {
  requests_.splice(requests_.end(), staged_);
  count_newest(now);
}

void InFlightRequests::drop_staged() {
  spares().splice(spares().begin(), staged_);
}

void InFlightRequests::remove_oldest(Output& to_client) {
  constexpr size_t most_bytes_reused = size_t{64} << 10U;
  if (oldest().exchange->dialect.key() == Api::produce) --writes_;
  if (oldest().has_refusals) --refusals_;
  do {
    const Request& first = oldest();
    if (first.budgeted_reply) to_client.borrow(*first.budgeted_reply, first.budgeted_reply);
    if (!first.exchange) to_client.bytes() += first.reply;
    bytes_ -= first.bytes;
    std::list<Request>& spare = spares();
    if (first.reusable && first.bytes < most_bytes_reused && spare.size() < max_count) {
      spare.splice(spare.begin(), requests_, requests_.begin());
    } else {
      requests_.pop_front();
    }
  } while (!empty() && !oldest().exchange);
}

}  // namespace tenantry
