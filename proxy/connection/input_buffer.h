// Bytes that have been read from a peer, and that the session has not taken yet. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

/// Most reads are used up at once, straight from the thread's buffer, and then this holds no memory.
class InputBuffer {
 public:
  bool empty() const { return kept_.empty(); }
  size_t size() const { return kept_.size(); }
  void append(std::string_view bytes) { kept_ += bytes; }

  /// What was kept, and then `fresh`. Nothing while that is less than the session has asked for.
  std::optional<std::string_view> join(std::string_view fresh) {
    if (empty()) return fresh;
    kept_ += fresh;
    if (kept_.size() < wanted_) return std::nullopt;
    return std::string_view(kept_).substr(used_);
  }

  /// `rest` is the end of what `join` gave. `wanted` is set if the session needs more bytes, to the size that
  /// they must reach, or to zero if any will do.
  void keep(std::string_view rest, std::optional<size_t> wanted) {
    wanted_ = wanted.value_or(0);
    if (rest.empty()) {
      std::string().swap(kept_);
      used_ = 0;
    } else if (empty() || (wanted && rest.size() != kept_.size())) {
      kept_ = std::string(rest);
      used_ = 0;
    } else {
      // Whole frames are waiting their turn, and moving them up for each would be quadratic.
      used_ = kept_.size() - rest.size();
    }
  }

 private:
  std::string kept_;
  size_t used_ = 0;  // of its front
  size_t wanted_ = 0;
};

}  // namespace tenantry
