// The two threads that serve one cluster's ontologies: one keeps their topics, and one relays.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cluster/admin/admin.h"
#include "ontology/checkpoints.h"
#include "ontology/plan.h"
#include "ontology/relay.h"

namespace tenantry::relay {

class ClusterRelay {
 public:
  explicit ClusterRelay(Relays::Made made);

  /// An empty plan closes every connection.
  void follow(Plan plan);
  /// Lets several stop at once. The destructor waits.
  void request_stop();

 private:
  using TopicIds = std::map<std::string, std::string>;
  struct State {
    std::shared_ptr<const Plan> plan = std::make_shared<const Plan>();
    std::shared_ptr<const TopicIds> topics = std::make_shared<const TopicIds>();  // those that exist

    bool operator==(const State&) const = default;
  };

  State state() const;
  void maintain_topics(const std::stop_token& stop);
  void ensure_checkpoint_topic(ClusterAdmin& cluster, TopicIds& ids, std::string& refusal);
  void make_topics(ClusterAdmin& cluster, const Plan& plan);
  void relay_forever(const std::stop_token& stop);
  void relay_while_unchanged(const std::stop_token& stop);

  Relays::Made made_;
  std::string replica_;  // ends this replica's transactional id
  OffsetCopier copier_;  // the topic thread's
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  State state_;
  bool has_rebalanced_ = false;
  std::jthread topic_thread_;
  std::jthread relay_thread_;
};

}  // namespace tenantry::relay
