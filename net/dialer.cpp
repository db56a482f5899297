#include "net/dialer.h"

#include <stdexcept>
#include <utility>

namespace tenantry {

Dialer::Dialer(HostPort name, const TlsContext* tls) : addresses_(std::move(name)), tls_(tls) {
  dial_next();
}

bool Dialer::dial_next() {
  while (const std::optional<SocketAddress> address = addresses_.next()) {
    try {
      attempts_.push_back(std::make_unique<Outbound>(*address, tls_, addresses_.name().host));
      dialed_at_ = Clock::now();
      return true;
    } catch (const std::runtime_error& error) {
      if (fault_.empty()) fault_ = error.what();
    }
  }
  return false;
}

std::unique_ptr<Outbound> Dialer::await(std::chrono::milliseconds limit) {
  if (!attempts_.empty()) {
    if (Clock::now() >= dialed_at_ + next_address_after) dial_next();
  } else if (!dial_next()) {
    if (addresses_.has_given_any()) throw std::runtime_error(fault_);
    if (!addresses_.is_pending()) throw std::runtime_error(addresses_.fault());
  }
  std::vector<pollfd> sockets;
  sockets.reserve(attempts_.size());
  for (const std::unique_ptr<Outbound>& attempt : attempts_) sockets.push_back(attempt->awaited());
  await_sockets(sockets, limit);

  for (auto place = attempts_.begin(); place != attempts_.end();) {
    Outbound& attempt = **place;
    try {
      attempt.advance();
      if (attempt.channel.ended()) throw std::runtime_error(attempt.channel.cause_of_end());
    } catch (const std::runtime_error& error) {
      // An address that is refused, as IPv6 often is, must not hide what the server said on another.
      if (fault_.empty() || attempt.is_connected()) fault_ = error.what();
      place = attempts_.erase(place);
      continue;
    }
    if (attempt.is_established()) {
      prefer_address(addresses_.name(), attempt.address());
      std::unique_ptr<Outbound> winner = std::move(*place);
      attempts_.clear();
      return winner;
    }
    ++place;
  }
  return nullptr;
}

}  // namespace tenantry
