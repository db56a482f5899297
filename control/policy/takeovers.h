// Live clients and tokens that the policy files have come to declare too. The state notes them, so that a
// replica that starts without one knows that the files dropped it, and does not let the live record stand in.
// No I/O.
//
// That replica's files may instead be older than the takeover. So it withholds the records at once, but
// erases them only after it has questioned the note and no running replica's files have renewed it.
#pragma once

#include <map>
#include <string>

#include "control/policy/orphans.h"

namespace tenantry {

/// One replica's part.
class Takeovers {
 public:
  /// The replica takes up these files. At a reload, `Orphans` sees to the records of what they drop.
  void follow(const Policy& files, const State& state, bool is_start);
  /// Keys of the records that must have no effect.
  Keys withheld() const;
  /// Adds the notes and erasures that are due. Calls with `may_question` must be far enough apart for other
  /// replicas to answer. Gives this as it will be once the draft is committed.
  Takeovers settle(Draft& draft, bool may_question) const;

 private:
  struct Drop {
    Keys records;
    std::string question{};  // what the note held when this replica last questioned it
  };

  // Both by the name of the note.
  Keys held_;
  std::map<std::string, Drop> dropped_;
};

}  // namespace tenantry
