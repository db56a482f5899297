#include "cluster/broker_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/thread.h"
#include "cluster/connection/broker_probe.h"
#include "cluster/connection/metadata.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto interval = 5s;
constexpr auto interval_while_down = 500ms;
constexpr auto probe_interval = 3000ms;
constexpr auto close_probe_interval = 500ms;
/// However many connections ask, since they need no login to do so.
constexpr auto least_interval = 100ms;
constexpr size_t most_waiting = 10'000;
/// How long a view waits for the versions of a broker that is new in it.
constexpr auto newcomer_wait = 500ms;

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

/// Asks any broker which brokers there are, and probes each of those. None waits for another.
class BrokerWatch::Poller {
 public:
  explicit Poller(BrokerWatch& watch) : watch_(watch) {}

  void turn() {
    take_requests();
    if (metadata_call_ && metadata_call_->advance()) end_metadata_call();
    const bool is_close = watch_.is_watched_closely_;
    for (auto& [id, probe] : probes_) {
      if (!probe.advance(upstream_, is_close ? close_probe_interval : probe_interval)) continue;
      is_changed_ = true;
      log_fault(probe.address(), probe.fault());
    }
    if (is_close && !probes_.empty()) note_answers();
    const auto has_verdict = [](const auto& probe) { return probe.second.has_verdict(); };
    if (Clock::now() < hold_until_ && !std::ranges::all_of(probes_, has_verdict)) return;
    if (is_changed_ && metadata_) publish();
    is_changed_ = false;
    if (!metadata_call_) answer_waiting();
  }

  void wait(const std::stop_token& stop) {
    std::vector<pollfd> sockets;
    bool is_busy = metadata_call_ || is_changed_ || !served_.empty();
    Clock::time_point until = refreshed_at_ + (is_down_ ? interval_while_down : interval);
    if (metadata_call_) metadata_call_->add_sockets(sockets);
    for (const auto& [id, probe] : probes_) {
      probe.add_sockets(sockets);
      is_busy |= probe.is_busy();
      until = std::min(until, probe.due_at());
    }
    if (is_busy) return await_sockets(sockets, 25ms);
    std::unique_lock lock(watch_.mutex_);
    watch_.wake_.wait_until(lock, stop, refreshed_at_ + least_interval, [] { return false; });
    watch_.wake_.wait_until(lock, stop, until, [this] { return watch_.needs_refresh_; });
  }

  /// After an exception, which may have left the Metadata call half done.
  void drop_metadata_call() {
    metadata_call_.reset();
    refreshed_at_ = Clock::now();
  }

 private:
  void take_requests() {
    const std::lock_guard lock(watch_.mutex_);
    const bool is_reconfigured = std::exchange(upstream_, watch_.upstream_) != watch_.upstream_;
    // A call to the old addresses must not delay one at the new.
    if (is_reconfigured) metadata_call_.reset();
    for (auto& [id, probe] : probes_) {
      if (is_reconfigured || watch_.to_recheck_.contains(id)) probe.suspect();
    }
    watch_.to_recheck_.clear();
    const Clock::duration rest = watch_.needs_refresh_ ? least_interval
                                 : is_down_            ? interval_while_down
                                                       : interval;
    const bool is_due = served_.empty() && Clock::now() >= refreshed_at_ + rest;
    if (metadata_call_ || (!is_due && !is_reconfigured)) return;
    metadata_call_.emplace(upstream_, pool_, candidates(), metadata_call(metadata_request(false)));
    watch_.needs_refresh_ = false;
    take_waiting();
  }

  void note_answers() {
    std::vector<Clock::time_point> times;
    times.reserve(probes_.size());
    for (const auto& [id, probe] : probes_) times.push_back(probe.answered_at());
    std::ranges::sort(times);
    watch_.heard_at_ = std::max(watch_.heard_at(), times[times.size() / 2]);
  }

  void take_waiting() {
    served_.reserve(served_.size() + watch_.waiting_.size());
    std::ranges::move(watch_.waiting_, std::back_inserter(served_));
    watch_.waiting_.clear();
  }

  std::vector<HostPort> candidates() const {
    std::vector<HostPort> addresses;
    if (metadata_ && !is_down_) addresses.push_back(metadata_->address);
    for (const auto& [id, probe] : probes_) {
      if (probe.is_reachable()) addresses.push_back(probe.address());
    }
    std::ranges::copy(upstream_->config.bootstrap, std::back_inserter(addresses));
    for (const auto& [id, probe] : probes_) {
      if (!probe.is_reachable()) addresses.push_back(probe.address());
    }
    return addresses;
  }

  void end_metadata_call() {
    BrokerCall call = std::move(*metadata_call_);
    drop_metadata_call();
    for (const auto& [address, fault] : call.faults()) {
      upstream_->round_trips.note_failure(address);
      log_fault(address, fmt::format("broker {}: {}", address.text(), fault));
    }
    is_changed_ = true;
    try {
      metadata_ = call.take();
    } catch (const std::runtime_error&) {
      is_down_ = true;
      return;
    }
    // Other times, the connection is a kept one, and its figure is as old as it is.
    if (std::exchange(is_down_, false))
      upstream_->round_trips.note_answer(metadata_->address, metadata_->round_trip);
    log_fault(metadata_->address, {});
    follow_brokers();
  }

  void follow_brokers() {
    std::map<int32_t, HostPort> listed;
    for (const Value& entry : (*metadata_->body)["Brokers"].items()) {
      if (const int64_t id = entry["NodeId"].number(); id >= 0) listed.emplace(id, address_in(entry));
    }
    std::erase_if(probes_, [&](const auto& probe) {
      return !listed.contains(probe.first) || listed.at(probe.first) != probe.second.address();
    });
    // Where brokers advertise the addresses of their pods, each restart leaves one behind.
    std::vector<HostPort> in_use = upstream_->config.bootstrap;
    for (const auto& [id, address] : listed) {
      if (probes_.try_emplace(id, address).second) hold_until_ = Clock::now() + newcomer_wait;
      in_use.push_back(address);
    }
    pool_.keep_only({metadata_->address});
    upstream_->round_trips.keep_only(in_use);
    std::erase_if(logged_faults_, [&](const auto& logged) {
      return std::ranges::none_of(in_use, [&](const HostPort& one) { return one.text() == logged.first; });
    });
  }

  ClusterView make_view() const {
    const BrokerVersions* newest = nullptr;
    ApiRanges shared;
    std::map<int32_t, Broker> brokers;
    for (const auto& [id, probe] : probes_) {
      const bool answers = probe.has_verdict() ? probe.is_reachable() : probe.address() == metadata_->address;
      brokers.emplace(id, Broker{probe.address(), answers && !is_down_});
      const BrokerVersions* versions = probe.versions().get();
      if (versions == nullptr) continue;
      if (newest == nullptr) shared = versions->ranges;
      narrow(shared, versions->ranges);
      constexpr std::string_view epoch = "FinalizedFeaturesEpoch";
      if (newest == nullptr || versions->reply[epoch].number() > newest->reply[epoch].number())
        newest = versions;
    }
    if (newest == nullptr) {
      newest = metadata_->versions.get();
      shared = newest->ranges;
    }
    return {std::string((*metadata_->body)["ClusterId"].text()), std::move(brokers), std::move(shared),
            newest->reply};
  }

  void publish() {
    const auto view = std::make_shared<ClusterView>(make_view());
    std::unique_lock lock(watch_.mutex_);
    view->agreed_slots = watch_.agreed_slots_;
    // Those who came meanwhile wanted any view at all, and need not wait for another.
    if (!watch_.view_) take_waiting();
    watch_.view_ = view;
    lock.unlock();
    if (announced_ && same_brokers(*announced_, *view)) return;
    ++watch_.routes_version_;
    std::string brokers;
    for (const auto& [id, broker] : view->brokers)
      brokers += fmt::format(" {}={}", id, broker.address.text());
    spdlog::info("cluster {} has the brokers{}", upstream_->config.name, brokers);
    watch_.listener_(*view);
    announced_ = view;
  }

  void answer_waiting() {
    while (!served_.empty()) {
      const Done done = std::move(served_.back());
      served_.pop_back();
      done();
    }
  }

  /// Logs each cause once. An empty one says that the address answers.
  void log_fault(const HostPort& address, const std::string& why) {
    if (std::exchange(logged_faults_[address.text()], why) != why && !why.empty())
      spdlog::warn("cluster {}: {}", upstream_->config.name, why);
  }

  BrokerWatch& watch_;
  std::shared_ptr<const Upstream> upstream_;
  ConnectionPool pool_;
  std::optional<BrokerCall> metadata_call_;
  std::optional<BrokerReply> metadata_;  // the last good Metadata
  std::map<int32_t, BrokerProbe> probes_;
  std::shared_ptr<const ClusterView> announced_;
  std::vector<Done> served_;  // by the Metadata call that is under way
  std::map<std::string, std::string> logged_faults_;
  Clock::time_point refreshed_at_;
  Clock::time_point hold_until_;
  bool is_down_ = true;
  bool is_changed_ = false;
};

std::set<int32_t> broker_ids_in(const ClusterView& view) {
  std::set<int32_t> ids;
  for (const auto& [id, broker] : view.brokers) ids.insert(id);
  return ids;
}

size_t count_reachable(const ClusterView* view) {
  if (view == nullptr) return 0;
  return static_cast<size_t>(
      std::ranges::count_if(view->brokers, [](const auto& broker) { return broker.second.reachable; }));
}

BrokerWatch::BrokerWatch(std::shared_ptr<const Upstream> upstream, Listener listener)
    : listener_(std::move(listener)),
      upstream_(std::move(upstream)),
      thread_(start_service_thread("broker-watch", [this](const std::stop_token& stop) { run(stop); })) {}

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
  needs_refresh_ = true;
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
  ++routes_version_;
}

void BrokerWatch::refresh(Done done) {
  std::unique_lock lock(mutex_);
  needs_refresh_ = true;
  wake_.notify_one();
  if (!done) return;
  if (waiting_.size() < most_waiting) return waiting_.push_back(std::move(done));
  lock.unlock();
  done();
}

void BrokerWatch::suspect(const std::vector<int32_t>& brokers) {
  const std::lock_guard lock(mutex_);
  to_recheck_.insert(brokers.begin(), brokers.end());
  needs_refresh_ = true;
  wake_.notify_one();
}

void BrokerWatch::run(const std::stop_token& stop) {
  Poller poller(*this);
  while (!stop.stop_requested()) {
    try {
      poller.turn();
      poller.wait(stop);
    } catch (const std::exception& error) {
      spdlog::error("a check of the brokers failed, and is tried again: {}", error.what());
      poller.drop_metadata_call();
      std::this_thread::sleep_for(least_interval);
    }
  }
}

}  // namespace tenantry
