// Bounds how many peeks read at once. Those that wait hold no thread.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "http/message.h"

namespace tenantry {

/// Each peek has a budget of memory, so only two read at once. The others wait in line, where a tenant whose
/// peek is under way lets the rest pass. Thread-safe; it must outlive its permits.
class PeekQueue {
 public:
  static constexpr size_t most_reading = 2;
  static constexpr size_t most_waiting = 80;

  /// The peek may read until this is dropped.
  using Permit = std::shared_ptr<void>;
  /// Must not block. It runs in `enter`, or on the thread that drops a permit.
  using Start = std::function<void(Permit)>;

  /// False if the line is full. A tenant with no peek in it always finds room.
  bool enter(const std::string& tenant, Start start);

 private:
  struct Peek {
    std::string tenant;
    Start start;
  };
  using Peeks = std::list<Peek>;

  void start_next() noexcept;
  void finish(Peeks::iterator peek) noexcept;

  std::mutex mutex_;
  Peeks reading_;
  Peeks waiting_;
};

/// Runs the job once the queue has given it a permit, or answers 429.
HttpWait wait_to_peek(PeekQueue& queue, const std::string& tenant, HttpJob job);

}  // namespace tenantry
