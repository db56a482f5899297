#include "cluster/broker_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto interval = 5s;
constexpr auto interval_while_down = 500ms;
/// However many connections ask, since they need no login to do so.
constexpr auto least_interval = 100ms;

void narrow(ApiRanges& shared, const ApiRanges& broker) {
  for (auto& [key, range] : shared) {
    const auto theirs = broker.find(key);
    range = theirs == broker.end() ? Versions{0, -1} : range.overlap(theirs->second);
  }
}

bool same_brokers(const ClusterView& one, const ClusterView& other) {
  return std::ranges::equal(one.brokers, other.brokers, [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.address == right.second.address;
  });
}

}  // namespace

std::set<int32_t> broker_ids_in(const ClusterView& view) {
  std::set<int32_t> ids;
  for (const auto& [id, broker] : view.brokers) ids.insert(id);
  return ids;
}

BrokerWatch::BrokerWatch(std::shared_ptr<const Upstream> upstream, Listener listener)
    : listener_(std::move(listener)),
      upstream_(std::move(upstream)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<const ClusterView> BrokerWatch::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

std::shared_ptr<const Upstream> BrokerWatch::upstream() const {
  const std::lock_guard lock(mutex_);
  return upstream_;
}

void BrokerWatch::reconfigure(std::shared_ptr<const Upstream> upstream) {
  const std::lock_guard lock(mutex_);
  upstream_ = std::move(upstream);
  wanted_ = true;
  wake_.notify_one();
}

void BrokerWatch::set_agreed_slots(AgreedSlots slots) {
  const std::lock_guard lock(mutex_);
  if (slots == agreed_slots_) return;
  if (view_) {
    auto next = std::make_shared<ClusterView>(*view_);
    next->agreed_slots = slots;
    view_ = std::move(next);
  }
  agreed_slots_ = std::move(slots);
}

void BrokerWatch::refresh(Done done) {
  const std::lock_guard lock(mutex_);
  if (done) waiting_.push_back(std::move(done));
  wanted_ = true;
  wake_.notify_one();
}

void BrokerWatch::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    std::vector<Done> served = std::exchange(waiting_, {});
    const bool first_view = view_ == nullptr;
    wanted_ = false;
    lock.unlock();
    look(stop);
    lock.lock();
    // Those who came meanwhile wanted any view at all, and need not wait for another.
    if (first_view && view_) std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(served));
    lock.unlock();
    for (const Done& done : served) done();
    lock.lock();
    wake_.wait_for(lock, stop, least_interval, [] { return false; });
    wake_.wait_for(lock, stop, last_source_ ? interval : interval_while_down, [this] { return wanted_; });
  }
}

BrokerClient& BrokerWatch::client_for(const HostPort& address) {
  const std::shared_ptr<const Upstream> current = upstream();
  std::erase_if(clients_, [&](const auto& client) { return client.second.upstream() != current; });
  return clients_.try_emplace(address.text(), current, address).first->second;
}

void BrokerWatch::complain(const std::string& subject, const std::string& why) {
  if (std::exchange(complaints_[subject], why) != why)
    spdlog::warn("cluster {}: {}", upstream()->config.name, why);
}

void BrokerWatch::look(const std::stop_token& stop) {
  std::vector<HostPort> candidates;
  const auto add = [&](const HostPort& address) {
    if (std::ranges::find(candidates, address) == candidates.end()) candidates.push_back(address);
  };
  if (last_source_) add(*last_source_);
  const std::shared_ptr<const ClusterView> known = view();
  if (known) {
    for (const auto& [id, broker] : known->brokers) {
      if (broker.reachable) add(broker.address);
    }
  }
  const std::shared_ptr<const Upstream> current = upstream();
  for (const HostPort& address : current->config.bootstrap) add(address);
  if (known) {
    for (const auto& [id, broker] : known->brokers) add(broker.address);
  }

  last_source_.reset();
  for (const HostPort& address : candidates) {
    if (stop.stop_requested()) return;
    try {
      BrokerClient& source = client_for(address);
      Value features = source.refresh_versions();
      const Value metadata = source.call(Api::metadata, metadata_request(false));
      if (metadata["Brokers"].items().empty())
        throw std::runtime_error(address.text() + " knows of no broker yet");
      complaints_.erase(address.text());
      publish(metadata,
              {std::string(metadata["ClusterId"].text()), {}, source.versions(), std::move(features)});
      last_source_ = address;
      return forget_former_brokers();
    } catch (const std::runtime_error& error) {
      complain(address.text(), error.what());
    }
  }
  if (!known) return;
  const auto down = std::make_shared<ClusterView>(*known);
  for (auto& [id, broker] : down->brokers) broker.reachable = false;
  const std::lock_guard lock(mutex_);
  down->agreed_slots = agreed_slots_;
  view_ = down;
}

/// Where brokers advertise the addresses of their pods, each restart leaves one behind.
void BrokerWatch::forget_former_brokers() {
  std::set<std::string> in_use{last_source_->text()};
  const std::shared_ptr<const ClusterView> known = view();
  for (const auto& [id, broker] : known->brokers) in_use.insert(broker.address.text());
  const std::shared_ptr<const Upstream> current = upstream();
  for (const HostPort& address : current->config.bootstrap) in_use.insert(address.text());
  const auto is_former = [&](const auto& entry) { return !in_use.contains(entry.first); };
  std::erase_if(clients_, is_former);
  std::erase_if(complaints_, is_former);
}

void BrokerWatch::publish(const Value& metadata, ClusterView next) {
  const std::shared_ptr<const ClusterView> before = view();
  for (const Value& entry : metadata["Brokers"].items()) {
    const auto id = static_cast<int32_t>(entry["NodeId"].number());
    Broker& broker = next.brokers[id];
    const HostPort address = address_in(entry);
    if (before && before->brokers.contains(id) && before->brokers.at(id).address == address)
      broker = before->brokers.at(id);
    broker.address = address;
    broker.reachable = false;
    try {
      BrokerClient& client = client_for(address);
      client.refresh_versions();
      broker.versions = client.versions();
      broker.resolved = resolve(address);
      broker.reachable = true;
      complaints_.erase(address.text());
    } catch (const std::runtime_error& error) {
      complain(address.text(), error.what());
    }
    if (!broker.versions.empty()) narrow(next.versions, broker.versions);
  }

  const auto published = std::make_shared<ClusterView>(std::move(next));
  {
    const std::lock_guard lock(mutex_);
    published->agreed_slots = agreed_slots_;
    view_ = published;
  }
  if (before && same_brokers(*before, *published)) return;
  std::string brokers;
  for (const auto& [id, broker] : published->brokers)
    brokers += fmt::format(" {}={}", id, broker.address.text());
  spdlog::info("cluster {} has the brokers{}", upstream()->config.name, brokers);
  listener_(*published);
}

}  // namespace tenantry
