// A change that is not committed yet: the records to write, and the state as it would be after them.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "control/state/effective_config.h"

namespace tenantry {

class Draft {
 public:
  explicit Draft(std::shared_ptr<const EffectiveConfig> before)
      : before_(std::move(before)), state_(*before_->state) {}

  const EffectiveConfig& before() const { return *before_; }
  const std::shared_ptr<const EffectiveConfig>& shared_before() const { return before_; }
  /// References into it do not outlive a `put` or `erase`.
  const State& state() const { return state_; }
  const std::vector<StateRecord>& records() const { return records_; }
  /// What these files and the draft would put in force. `like` lends what has not changed.
  EffectiveConfig outcome(std::shared_ptr<const Config> files, const EffectiveConfig& like) const {
    return make_effective_config(std::move(files), std::make_shared<const State>(state_), &like);
  }
  /// What `adopt` was given, or null. It saves the store from composing the same policy again.
  const std::shared_ptr<const EffectiveConfig>& known_outcome() const { return known_outcome_; }

  /// `object` is the text of a JSON object.
  void put(std::string key, std::string_view object) { add({std::move(key), wrap_object(object)}); }
  void erase(std::string key) { add({std::move(key), std::nullopt}); }
  void add(StateRecord record) {
    state_.apply(record);
    records_.push_back(std::move(record));
  }
  /// Takes the records of another draft of the same state, with their outcome, in place of its own.
  void adopt(std::vector<StateRecord> records, std::shared_ptr<const EffectiveConfig> their_outcome) {
    records_ = std::move(records);
    state_ = *their_outcome->state;
    known_outcome_ = std::move(their_outcome);
  }

 private:
  std::shared_ptr<const EffectiveConfig> before_;
  State state_;
  std::vector<StateRecord> records_;
  std::shared_ptr<const EffectiveConfig> known_outcome_;
};

}  // namespace tenantry
