// A cluster's topics and their ids, shared by every connection and fetched on a thread of its own.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "cluster/broker_watch.h"
#include "tenancy/text.h"
#include "tenancy/topic_list.h"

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
  };

  explicit TopicDirectory(const BrokerWatch& brokers);

  std::optional<std::string> name_of(std::string_view id) const;
  void learn(std::string_view id, std::string_view name);
  /// Null unless the list at hand was asked for at or after `since`.
  std::shared_ptr<const TopicList> topics(Clock::time_point since) const;
  /// After a topic was made or deleted, the list at hand will not do.
  void expire_topics();

  /// Questions that wait at the same time share one request. `done` runs on the directory's thread.
  void ask(Question question);

 private:
  void run(const std::stop_token& stop);
  Answer answer(int32_t broker, const std::vector<Question>& questions);
  std::shared_ptr<const TopicList> list_topics(BrokerClient& client, int32_t broker);
  void look_up(BrokerClient& client, const std::vector<Question>& questions);

  const BrokerWatch& brokers_;

  mutable std::shared_mutex names_mutex_;
  TextMap<std::string> names_;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<int32_t, std::vector<Question>> waiting_;
  std::shared_ptr<const TopicList> topics_;
  Clock::time_point topics_asked_at_;
  Clock::time_point topics_expired_at_;

  std::map<int32_t, BrokerClient> clients_;  // the thread's own
  std::jthread thread_;
};

}  // namespace tenantry
