#include "cluster/topic_directory.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/thread.h"
#include "cluster/broker_settings.h"
#include "cluster/connection/batches.h"
#include "cluster/connection/metadata.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr int16_t metadata_by_id_version = 12;
/// A full listing also forgets the ids of deleted topics.
constexpr auto relist_interval = 5min;
constexpr auto relist_after_change = 15s;
constexpr auto broker_lag = 2s;
/// The rest between two requests to a broker bounds its load, whatever clients ask.
constexpr auto least_rest = 10ms;
constexpr auto most_rest = 250ms;
/// A question weighs this much, and one more for each id. A home's first always passes.
constexpr size_t question_weight = 10;
constexpr size_t most_weight_per_home = 250'000;

BrokerRequest look_up_call(const std::set<std::string>& ids) {
  Value request = metadata_request(false);
  for (const std::string& id : ids) {
    Value& topic = request["Topics"].append();
    topic["TopicId"].set(id);
    topic["Name"].set_null();
  }
  return metadata_call(std::move(request));
}

}  // namespace

/// Runs one request for each broker that has questions, all at the same time.
class TopicDirectory::Fetcher {
 public:
  explicit Fetcher(TopicDirectory& directory) : directory_(directory) {}

  void turn() {
    take_batches();
    for (auto& [broker, round] : rounds_) {
      if (round.rest_until) continue;
      Answer answer;
      try {
        if (!advance(broker, round)) continue;
        answer.topics = std::move(round.list);
      } catch (const std::exception& error) {
        round.call.reset();
        answer.fault = error.what();
      }
      finish(round, answer);
    }
  }

  void wait(const std::stop_token& stop) {
    std::vector<pollfd> sockets;
    bool is_busy = false;
    Clock::time_point until = Clock::time_point::max();
    for (const auto& [broker, round] : rounds_) {
      if (round.call) round.call->add_sockets(sockets);
      is_busy |= !round.rest_until;
      until = std::min(until, round.rest_until.value_or(until));
    }
    if (is_busy) return await_sockets(sockets, 5ms);
    std::unique_lock lock(directory_.mutex_);
    until = std::min(until, directory_.relist_at_);  // a copy, since the wait reads it without the lock
    directory_.wake_.wait_until(lock, stop, until, [this] { return directory_.is_woken_; });
  }

 private:
  struct Round {
    Batch batch;
    Clock::time_point began = Clock::now();
    std::shared_ptr<const ClusterView> view;
    std::optional<BrokerCall> call;
    std::shared_ptr<TopicList> draft;  // while it lacks the broker's settings
    std::shared_ptr<const TopicList> list;
    std::optional<Clock::time_point> rest_until;  // once it has ended
  };

  void take_batches() {
    const Clock::time_point now = Clock::now();
    std::erase_if(rounds_, [&](const auto& round) { return round.second.rest_until.value_or(now) < now; });
    const std::lock_guard lock(directory_.mutex_);
    if (now >= directory_.relist_at_) {
      directory_.waiting_[-1].topic_list = true;
      directory_.relist_at_ = now + relist_interval;
    }
    for (auto batch = directory_.waiting_.begin(); batch != directory_.waiting_.end();) {
      if (const auto [round, is_new] = rounds_.try_emplace(batch->first); is_new) {
        round->second.batch = std::move(batch->second);
        batch = directory_.waiting_.erase(batch);
      } else {
        ++batch;
      }
    }
    directory_.is_woken_ = false;
  }

  void begin(int32_t broker, Round& round) {
    round.view = directory_.brokers_.view();
    if (!round.view) throw std::runtime_error("the cluster has not been reached");
    std::vector<HostPort> addresses;
    for (const auto& [id, known] : round.view->brokers)
      addresses.insert(id == broker ? addresses.begin() : addresses.end(), known.address);
    const std::shared_ptr<const Upstream> upstream = directory_.brokers_.upstream();
    upstream->round_trips.sort_by_health(addresses);
    pool_.keep_only(addresses);
    round.batch.topic_list |= !has_version(round.view->versions, Api::metadata, metadata_by_id_version);
    round.call.emplace(
        upstream, pool_, addresses,
        round.batch.topic_list ? metadata_call(metadata_request(true)) : look_up_call(round.batch.ids));
  }

  /// True once the round has its answer.
  bool advance(int32_t broker, Round& round) {
    if (!round.view) begin(broker, round);
    if (!round.call) throw std::runtime_error("the look-up was cut short");
    while (round.call->advance()) {
      const BrokerReply reply = round.call->take();
      round.call.reset();
      if (!round.batch.topic_list) {
        for (const Value& topic : (*reply.body)["Topics"].items())
          directory_.learn(topic["TopicId"].text(), topic["Name"].text());
        return true;
      }
      if (round.draft) {
        round.draft->broker_settings = read_broker_settings(*reply.body);
        round.draft->default_partitions = default_partitions_in(round.draft->broker_settings);
      } else {
        read_listing(reply, round);
        ask_settings(reply, round);
        if (round.call) continue;
      }
      keep_listing(round);
      return true;
    }
    return false;
  }

  void read_listing(const BrokerReply& reply, Round& round) {
    round.draft = std::make_shared<TopicList>();
    TextMap<Name> names;
    const Clock::time_point now = Clock::now();
    for_each_topic(reply, [&](const Value& topic) {
      const std::string_view name = topic["Name"].text();
      round.draft->partitions.emplace(name, static_cast<int32_t>(topic["Partitions"].items().size()));
      if (!is_zero_id(topic["TopicId"].text()))
        names.emplace(topic["TopicId"].text(), Name{std::string(name), now});
    });
    {
      // This broker may be behind the one that has just told of a topic.
      const std::shared_lock lock(directory_.names_mutex_);
      for (const auto& [id, name] : directory_.names_) {
        if (name.seen_at > round.began - broker_lag) names.try_emplace(id, name);
      }
    }
    const std::lock_guard lock(directory_.names_mutex_);
    directory_.names_.swap(names);
  }

  void ask_settings(const BrokerReply& listing, Round& round) {
    const auto source = std::ranges::find_if(
        round.view->brokers, [&](const auto& known) { return known.second.address == listing.address; });
    if (!has_version(listing.versions->ranges, Api::describe_configs, 0)) return;
    round.call.emplace(directory_.brokers_.upstream(), pool_, std::vector{listing.address},
                       BrokerRequest{.api = Api::describe_configs,
                                     .body = broker_settings_request(source->first),
                                     .reply_limit = login_reply_limit});
  }

  void keep_listing(Round& round) {
    round.list = std::move(round.draft);
    // Only this thread writes the list, so workers need not wait while it is compared or freed.
    const std::shared_ptr<const TopicList> before = directory_.topics_;
    // An unchanged list keeps its address, which tells pattern subscribers that there is nothing to match
    // anew.
    if (before && *before == *round.list) round.list = before;
    const std::lock_guard lock(directory_.mutex_);
    if (round.began < directory_.topics_asked_at_) return;
    directory_.topics_ = round.list;
    directory_.topics_asked_at_ = round.began;
  }

  void finish(Round& round, const Answer& answer) {
    const Clock::time_point now = Clock::now();
    round.rest_until = now + std::clamp<Clock::duration>(now - round.began, least_rest, most_rest);
    const Batch batch = std::move(round.batch);
    std::unique_lock lock(directory_.mutex_);
    for (const Waiter& waiter : batch.waiters) {
      const auto weight = directory_.weights_.find(waiter.home);
      weight->second -= waiter.weight;
      if (weight->second == 0) directory_.weights_.erase(weight);
    }
    lock.unlock();
    for (const Waiter& waiter : batch.waiters) {
      try {
        if (waiter.done) waiter.done(answer);
      } catch (const std::exception& error) {
        spdlog::error("cannot pass on the answer to a topic look-up: {}", error.what());
      }
    }
  }

  TopicDirectory& directory_;
  ConnectionPool pool_;
  std::map<int32_t, Round> rounds_;
};

TopicDirectory::TopicDirectory(const BrokerWatch& brokers)
    : brokers_(brokers),
      relist_at_(Clock::now() + relist_interval),
      thread_(start_service_thread("topic-lookup", [this](const std::stop_token& stop) { run(stop); })) {}

std::optional<std::string> TopicDirectory::name_of(std::string_view id) const {
  const std::shared_lock lock(names_mutex_);
  const auto found = names_.find(id);
  return found == names_.end() ? std::nullopt : std::optional(found->second.text);
}

void TopicDirectory::learn(std::string_view id, std::string_view name) {
  if (is_zero_id(id) || name.empty() || name_of(id)) return;
  const std::lock_guard lock(names_mutex_);
  names_.emplace(id, Name{std::string(name), Clock::now()});
}

std::shared_ptr<const TopicList> TopicDirectory::topics(Clock::time_point since) const {
  const std::lock_guard lock(mutex_);
  return topics_asked_at_ >= std::max(since, topics_expired_at_) ? topics_ : nullptr;
}

void TopicDirectory::expire_topics() {
  const std::lock_guard lock(mutex_);
  topics_expired_at_ = Clock::now();
  relist_at_ = std::min(relist_at_, topics_expired_at_ + relist_after_change);
  is_woken_ = true;
  wake_.notify_one();
}

void TopicDirectory::ask(Question question) {
  const size_t weight = question_weight + question.ids.size();
  std::unique_lock lock(mutex_);
  size_t& held = weights_[question.home];
  if (held > 0 && held + weight > most_weight_per_home) {
    lock.unlock();
    if (question.done) question.done({nullptr, "its namespace has too many look-ups waiting"});
    return;
  }
  Batch& batch = waiting_[question.broker];
  // Past one request's worth of ids, a listing answers them all, however many there are.
  batch.topic_list |= question.topic_list || batch.ids.size() + question.ids.size() > entries_per_request;
  if (!batch.topic_list) batch.ids.insert(question.ids.begin(), question.ids.end());
  batch.waiters.push_back({std::move(question.done), std::move(question.home), weight});
  held += weight;
  is_woken_ = true;
  wake_.notify_one();
}

void TopicDirectory::run(const std::stop_token& stop) {
  Fetcher fetcher(*this);
  while (!stop.stop_requested()) {
    try {
      fetcher.turn();
      fetcher.wait(stop);
    } catch (const std::exception& error) {
      spdlog::error("a topic look-up failed: {}", error.what());
      std::this_thread::sleep_for(least_rest);
    }
  }
}

}  // namespace tenantry
