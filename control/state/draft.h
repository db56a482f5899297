// A change in the making: the records to write, and the state as it would be after them.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "control/state/effective_config.h"

namespace tenantry {

class Draft {
 public:
  explicit Draft(std::shared_ptr<const EffectiveConfig> before) : before_(std::move(before)) {}

  const EffectiveConfig& before() const { return *before_; }
  const std::shared_ptr<const EffectiveConfig>& shared_before() const { return before_; }
  /// References into it do not outlive a `put` or `erase`.
  const State& state() const { return state_ ? *state_ : *before_->state; }
  const std::vector<StateRecord>& records() const { return records_; }
  /// The world that these files and the draft would make. `like` lends what has not changed.
  EffectiveConfig outcome(std::shared_ptr<const Config> files, const EffectiveConfig& like) const {
    return make_effective_config(std::move(files), std::make_shared<const State>(state()), &like);
  }

  /// `object` is the text of a JSON object.
  void put(std::string key, std::string_view object) { add({std::move(key), wrap_object(object)}); }
  void erase(std::string key) { add({std::move(key), std::nullopt}); }
  void add(StateRecord record) {
    if (!state_) state_ = *before_->state;
    state_->apply(record);
    records_.push_back(std::move(record));
  }

 private:
  std::shared_ptr<const EffectiveConfig> before_;
  std::optional<State> state_;
  std::vector<StateRecord> records_;
};

}  // namespace tenantry
