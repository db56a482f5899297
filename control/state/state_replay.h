// Builds the state from the topic's records, and notices when the topic has lost some that it once held.
// No I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "control/state/state.h"

namespace tenantry {

class StateReplay {
 public:
  struct Result {
    std::shared_ptr<const State> state{};  // null if there is a fault, or nothing new
    std::string fault{};
  };

  explicit StateReplay(StateConfig config) : config_(std::move(config)) {}

  /// The topic is read again from its start, which is at this offset.
  void restart(int64_t first_offset) { pass_ = {.first_offset = first_offset}; }
  void take(const StateRecord& record, int64_t offset);
  /// Every record before `end` has been taken.
  Result reach(int64_t end);

 private:
  struct Latest {
    int64_t offset;
    bool is_tombstone;
  };

  /// One reading of the topic from its start.
  struct Pass {
    int64_t first_offset = 0;
    State state;
    ByName<std::string> unreadable;  // why, by key
    bool changed = true;
    /// Each key's last record, until the pass has shown that the topic still holds what earlier ones found.
    std::optional<ByName<Latest>> unverified = ByName<Latest>{};
  };

  std::string find_loss(int64_t end) const;

  StateConfig config_;
  Pass pass_;
  ByName<int64_t> offsets_;  // of each object's record
  int64_t last_offset_ = -1;
  bool has_delivered_ = false;
};

}  // namespace tenantry
