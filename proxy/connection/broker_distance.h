// Tells from a broker's replies whether it is near. TCP's round trip does not, where a tunnel or a sidecar is
// between. No I/O.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

#include "base/time.h"

namespace tenantry {

class BrokerDistance {
 public:
  /// It answers at once, or requests spend their time in its queue and not on the way.
  bool is_near() const { return is_prompt() || signs_of_queue_ >= enough_signs; }

  /// Takes the number of requests in flight before and after a read from either side.
  void note(size_t before, size_t after, Clock::time_point now) {
    if (after > before) {
      if (before <= 1) lone_.start(before + 1, now);
      if (after >= 3) queued_.start(after, now);
    }
    if (after >= before) return;
    const size_t replies = before - after;
    if (const auto time = lone_.finish(replies, now)) judge_lone(*time);
    if (const auto time = queued_.finish(replies, now)) judge_queued(*time);
    // Without gathering a full pipeline has no lone request, so a broker that was only slow gets another try.
    replies_while_far_ = is_near() ? 0 : replies_while_far_ + replies;
    if (replies_while_far_ >= replies_between_tries) --late_replies_;
  }

 private:
  /// Times one request at a time.
  struct Stopwatch {
    void start(size_t place_in_line, Clock::time_point now) {
      if (replies_left == 0) *this = {now, place_in_line, place_in_line};
    }
    std::optional<Clock::duration> finish(size_t replies, Clock::time_point now) {
      if (replies_left == 0) return std::nullopt;
      replies_left -= std::min(replies, replies_left);
      return replies_left == 0 ? std::optional(now - began) : std::nullopt;
    }

    Clock::time_point began;
    size_t place = 0;
    size_t replies_left = 0;
  };

  static constexpr std::chrono::microseconds prompt_reply{400};
  static constexpr int enough_late_replies = 4;
  static constexpr int enough_signs = 2;
  static constexpr size_t replies_between_tries = 1024;

  bool is_prompt() const { return late_replies_ < enough_late_replies; }

  void judge_lone(Clock::duration time) {
    shortest_ = std::min(shortest_, time);
    late_replies_ = time <= prompt_reply ? 0 : std::min(late_replies_ + 1, enough_late_replies);
  }

  /// If each request in line took half of the shortest round trip or more, two keep the broker busy.
  void judge_queued(Clock::duration time) {
    shortest_ = std::min(shortest_, time);
    const bool has_queued = 2 * time >= shortest_ * static_cast<Clock::rep>(queued_.place);
    signs_of_queue_ = std::clamp(signs_of_queue_ + (has_queued ? 1 : -2), 0, 2 * enough_signs);
  }

  Stopwatch lone_;  // for a request with at most one ahead of it
  Stopwatch queued_;
  Clock::duration shortest_ = Clock::duration::max();
  size_t replies_while_far_ = 0;
  int late_replies_ = enough_late_replies - 2;  // a connection's first reply is often slow
  int signs_of_queue_ = 0;
};

}  // namespace tenantry
