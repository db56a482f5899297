// The first or last few messages of several partitions, whatever order the partitions are read in.
#pragma once

#include <map>
#include <set>

#include "control/inspect/peek.h"

namespace tenantry {

/// Within a partition, offsets give the order; between partitions, times do.
class PeekSelection {
 public:
  PeekSelection(size_t limit, bool newest) : limit_(limit), newest_(newest) {}

  void add(PeekedMessage message);
  /// Whether a message of the partition did not fit, so that none further from the wanted end can.
  bool has_passed_over(int32_t partition) const { return passed_over_.contains(partition); }
  /// `limit` or `size`; empty if every message fitted.
  const std::string& bounded_by() const { return bounded_by_; }
  /// Oldest first.
  std::vector<PeekedMessage> take();

 private:
  PeekedMessage remove(bool oldest);

  size_t limit_;
  bool newest_;
  std::map<int32_t, std::map<int64_t, PeekedMessage>> partitions_;  // none is empty
  std::set<int32_t> passed_over_;
  size_t count_ = 0;
  size_t bytes_ = 0;
  size_t headers_ = 0;
  std::string bounded_by_;
};

}  // namespace tenantry
