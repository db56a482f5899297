// What the state store needs of the state topic: a log that every replica reads, and one at a time writes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "control/state/state.h"

namespace tenantry {

struct StateAge {
  std::chrono::seconds unconfirmed_for;  // since it was last seen to match the topic
  bool is_cached;
};

/// Calls that need Kafka block, and throw std::runtime_error with the cause.
class StateLog {
 public:
  /// Gets the state after each whole change, first when the reader has caught up or from the cache.
  using Listener = std::function<void(std::shared_ptr<const State>)>;

  virtual ~StateLog() = default;

  /// `on_ready` runs once, when `fault` has first become empty. Both may run on another thread.
  virtual void start(Listener listener, std::function<void()> on_ready) = 0;
  virtual void stop() = 0;

  // Reading. Thread-safe.
  /// Why the last state delivered is not to be relied on; empty if it is, though its cluster may be down.
  virtual std::string fault() const = 0;
  /// Of the last state delivered, if any.
  virtual std::optional<StateAge> age() const = 0;
  virtual int64_t find_end() = 0;
  /// Whether the listener has been given all that lies before `end`, within `limit`.
  virtual bool reaches(int64_t end, Clock::duration limit) = 0;
  /// Whether this was among the last changes read.
  virtual bool has_read(const std::string& change_id) const = 0;

  // Writing. One thread at a time.
  /// Fences the other replicas' writers, and ends any transaction of theirs.
  virtual void open_writer() = 0;
  virtual bool has_writer() const = 0;
  /// Closes a writer that was made for other addresses or another login than its cluster now has.
  virtual void drop_outdated_writer() = 0;
  /// Gives the log's new end. A failure closes the writer, and the change may or may not be in the log.
  virtual int64_t commit(const std::vector<StateRecord>& records, const std::string& change_id) = 0;
};

}  // namespace tenantry
