// Bounds how many peeks read at once.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <utility>

#include "http/api_error.h"

namespace tenantry {

/// Each peek has a budget of memory, so only two read at once. The others wait in line, where a tenant whose
/// peek is under way lets the rest pass.
class PeekTurn {
 public:
  explicit PeekTurn(const std::string& tenant) {
    std::unique_lock lock(line().mutex);
    place_ = line().peeks.insert(line().peeks.end(), {tenant});
    if (line().moved.wait_for(lock, std::chrono::seconds(30), [&] { return next() == &*place_; })) {
      place_->is_reading = true;
      line().moved.notify_all();
      return;
    }
    leave();
    throw ApiError(Status::too_many, "too many peeks are waiting; try again", no_tenant());
  }
  PeekTurn(const PeekTurn&) = delete;
  PeekTurn& operator=(const PeekTurn&) = delete;
  ~PeekTurn() {
    const std::lock_guard lock(line().mutex);
    leave();
  }

 private:
  struct Peek {
    std::string tenant;
    bool is_reading = false;
  };
  struct Line {
    std::mutex mutex;
    std::condition_variable moved;
    std::list<Peek> peeks;
  };

  static Line& line() {
    static Line only;
    return only;
  }

  static const Peek* next() {
    const std::list<Peek>& peeks = line().peeks;
    if (std::ranges::count(peeks, true, &Peek::is_reading) >= 2) return nullptr;
    const auto reading = std::ranges::find(peeks, true, &Peek::is_reading);
    return &*std::ranges::min_element(peeks, {}, [&](const Peek& peek) {
      return std::pair(peek.is_reading, reading != peeks.end() && reading->tenant == peek.tenant);
    });
  }

  void leave() {
    line().peeks.erase(place_);
    line().moved.notify_all();
  }

  std::list<Peek>::iterator place_;
};

}  // namespace tenantry
