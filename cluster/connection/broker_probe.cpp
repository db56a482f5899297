#include "cluster/connection/broker_probe.h"

#include <algorithm>
#include <utility>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto probe_interval_while_down = 500ms;
constexpr auto reconnect_interval = 30s;
/// A broker counts as down after this long, beyond its usual pace, though the probe waits on.
constexpr auto down_after = 4s;
/// For TCP, TLS, ApiVersions and SCRAM.
constexpr int round_trips_to_log_in = 7;

}  // namespace

bool BrokerProbe::advance(const std::shared_ptr<const Upstream>& upstream, Clock::duration interval) {
  const Clock::time_point now = Clock::now();
  if (!call_ && now < due_at_) return false;
  const Clock::duration usual = upstream->round_trips.of(address_).value_or(0s);
  try {
    if (!call_) {
      if (now >= reconnect_at_) {
        pool_.keep_only({});
        reconnect_at_ = now + reconnect_interval;
      }
      began_ = now;
      call_.emplace(upstream, pool_, std::vector{address_}, BrokerRequest{.pings = true});
    }
    if (!call_->advance()) {
      const bool is_overdue = now - began_ >= down_after + round_trips_to_log_in * usual;
      return is_overdue && fault_.empty() &&
             fail(*upstream, "broker " + address_.text() + ": it does not answer in time");
    }
    const BrokerReply reply = call_->take();
    call_.reset();
    upstream->round_trips.note_answer(address_, reply.round_trip);
    // One late answer may end a pause, and must not pass for distance.
    due_at_ = reply.round_trip > 2 * usual + 200ms ? now : now + interval;
    answered_at_ = now;
    const bool changed = !fault_.empty() || !versions_ || versions_->reply != reply.versions->reply;
    versions_ = reply.versions;
    fault_.clear();
    return changed;
  } catch (const std::exception& error) {
    call_.reset();
    due_at_ = now + probe_interval_while_down;
    // MSK's words for its limit on new connections, which only a broker that is well can give.
    if (versions_ && std::string_view(error.what()).find("Too many connects") != std::string_view::npos) {
      answered_at_ = now;
      return false;
    }
    return fail(*upstream, error.what());
  }
}

bool BrokerProbe::fail(const Upstream& upstream, std::string why) {
  upstream.round_trips.note_failure(address_);
  const bool changed = why != fault_;
  fault_ = std::move(why);
  return changed;
}

void BrokerProbe::suspect() {
  reconnect_at_ = {};
  due_at_ = std::min(due_at_, began_ + probe_interval_while_down);
}

void BrokerProbe::add_sockets(std::vector<pollfd>& sockets) const {
  if (call_) call_->add_sockets(sockets);
}

}  // namespace tenantry
