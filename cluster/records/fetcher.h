// Reads partitions that tenants write, in bounded memory.
//
// librdkafka's consumer cannot do that: 2.0.2 inflates every batch of a fetch at once, with no limit for
// gzip, Snappy or LZ4, and its queue's limit counts neither keys nor headers.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "cluster/admin/offsets.h"
#include "cluster/records/record_reader.h"

namespace tenantry {

/// Gives committed records only. Each leader is asked on a thread of its own, so a silent one holds up only
/// its partitions. What fails is tried again.
class Fetcher {
 public:
  struct Limits {
    size_t largest_record;
    size_t held_bytes;  // of batches that are fetched and not yet read; beyond it they are fetched again
  };
  struct Sink {
    std::function<bool(const TopicPartition&)> wants;
    std::function<void(const TopicPartition&, FetchedRecord)> take;  // it may not call the fetcher
  };

  Fetcher(const std::shared_ptr<const Upstream>& upstream, const Limits& limits);
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher() { is_closing_ = true; }

  /// By the topic's id, so that a topic made anew under the name is never read from the old one's place.
  void seek(const TopicPartition& place, const std::string& topic_id, int64_t offset);
  void forget(const TopicPartition& place) { partitions_.erase(place); }
  void forget_all() { partitions_.clear(); }

  /// Gives `sink` what has come, in order within each partition and in turns between them. If nothing has, it
  /// first waits for up to `wait`.
  void poll(std::chrono::milliseconds wait, const Sink& sink);
  /// The last failure since this was asked; empty for none.
  std::string take_error() { return std::exchange(last_error_, {}); }

  /// One partition of a fetch, and its outcome.
  struct Part {
    TopicPartition place;
    std::string topic_id;
    int64_t leader_epoch = -1;
    int64_t offset = 0;
    ErrorCode error = ErrorCode::none;
    std::unique_ptr<RecordReader> reader;
    std::optional<int64_t> nearest_offset;  // if `offset` is outside the log
  };

 private:
  struct Partition {
    std::string topic_id;
    int64_t position = 0;
    int32_t leader = -1;
    int64_t leader_epoch = -1;
    std::unique_ptr<RecordReader> reader;
    std::optional<int64_t> nearest_offset;
    uint64_t fetched_turn = 0;
    uint64_t served_turn = 0;
    Clock::time_point retry_at;
  };
  using Entry = std::pair<const TopicPartition, Partition>;

  template <typename Result>
  struct Pending {
    bool is_ready() const {
      return result.valid() && result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
    std::future<Result> result;
    std::jthread thread;
  };

  struct Leader {
    HostPort address;
    Clock::time_point retry_at;
    std::optional<BrokerClient> client;  // the pending fetch's, while there is one
    Pending<std::vector<Part>> fetch;
  };

  template <typename Result, typename Call>
  void start(Pending<Result>& pending, Call call);
  std::vector<Entry*> in_turn();
  void ask_for_leaders();
  void learn_leaders(const Value& metadata);
  void start_fetches(const Sink& sink);
  void collect();
  void accept(Part part);
  void deliver(const Sink& sink);
  void read(Entry& entry, const Sink& sink);

  const std::shared_ptr<const Upstream> upstream_;
  const Limits limits_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool has_result_ = false;

  std::map<TopicPartition, Partition> partitions_;
  uint64_t turn_ = 0;
  std::string last_error_;
  bool leaders_are_stale_ = false;
  Clock::time_point leaders_asked_at_;
  ClusterAdmin cluster_;
  Pending<Value> metadata_;
  std::map<int32_t, Leader> leaders_;
};

}  // namespace tenantry
