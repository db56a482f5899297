// The record bytes written to and read from each topic, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace tenantry {

struct TopicBytes {
  int64_t produced = 0;
  int64_t fetched = 0;

  int64_t total() const { return produced + fetched; }
};

/// For one thread at a time.
class TopicMeter {
 public:
  /// At this many topics, the lighter half is forgotten.
  static constexpr size_t capacity = 8192;

  void add(std::string_view cluster_name, TopicBytes bytes);
  void keep_heaviest(size_t count);
  const TextMap<TopicBytes>& topics() const { return topics_; }
  void swap(TopicMeter& other) noexcept { topics_.swap(other.topics_); }

 private:
  TextMap<TopicBytes> topics_;
};

}  // namespace tenantry
