// Descriptors that an HTTP port keeps back, so that health is answered when the process has no others.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <vector>

#include "base/descriptor.h"

namespace tenantry {

/// Thread-safe.
class SpareDescriptors {
 public:
  SpareDescriptors() {
    spares_.reserve(wanted);
    while (spares_.size() < wanted) spares_.emplace_back(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  }

  /// Frees one. False if there is none left.
  bool release() {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) return false;
    spares_.pop_back();
    return true;
  }

  /// Closes the socket. If a spare is missing, the number is kept, with no moment for another thread to take
  /// it.
  void recycle(Descriptor socket) {
    const std::lock_guard lock(mutex_);
    if (spares_.size() < wanted && dup3(STDIN_FILENO, socket.get(), O_CLOEXEC) >= 0)
      spares_.push_back(std::move(socket));
  }

 private:
  static constexpr size_t wanted = 6;

  std::mutex mutex_;
  std::vector<Descriptor> spares_;
};

}  // namespace tenantry
