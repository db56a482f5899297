// A cluster's topics and their ids, shared by every connection and fetched on a thread of its own.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "cluster/broker_watch.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

class TopicDirectory {
 public:
  struct Answer {
    std::shared_ptr<const TopicList> topics;  // if they were asked for
    std::string fault;                        // empty if all went well
  };
  struct Question {
    std::vector<std::string> ids;
    bool topic_list = false;
    int32_t broker = -1;  // whose word counts: brokers learn of a new topic at slightly different times
    std::function<void(const Answer&)> done;
    std::string home;  // whose share of the queue it takes
  };

  explicit TopicDirectory(const BrokerWatch& brokers);

  std::optional<std::string> name_of(std::string_view id) const;
  void learn(std::string_view id, std::string_view name);
  /// Null unless the list at hand was asked for at or after `since`.
  std::shared_ptr<const TopicList> topics(Clock::time_point since) const;
  /// After a topic was made or deleted, the list at hand will not do.
  void expire_topics();

  /// Questions that wait for one broker at the same time share one request. `done` runs on the directory's
  /// thread, or at once, with a fault, if the home has too many waiting.
  void ask(Question question);

 private:
  struct Name {
    std::string text;
    Clock::time_point seen_at;
  };
  struct Waiter {
    std::function<void(const Answer&)> done;
    std::string home;
    size_t weight = 0;
  };
  /// The questions that one request will answer.
  struct Batch {
    std::vector<Waiter> waiters;
    std::set<std::string> ids;
    bool topic_list = false;
  };
  /// What only the thread knows.
  class Fetcher;

  void run(const std::stop_token& stop);

  const BrokerWatch& brokers_;

  mutable std::shared_mutex names_mutex_;
  TextMap<Name> names_;  // by id

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<int32_t, Batch> waiting_;
  std::map<std::string, size_t> weights_;  // by home, of the questions that are not answered yet
  std::shared_ptr<const TopicList> topics_;
  Clock::time_point topics_asked_at_;
  Clock::time_point topics_expired_at_;
  Clock::time_point relist_at_;
  bool is_woken_ = false;

  std::jthread thread_;
};

}  // namespace tenantry
