// Bytes that wait for a slow peer.
#pragma once

#include <list>
#include <string>
#include <string_view>

#include "protocol/output.h"

namespace tenantry {

class Backlog {
 public:
  /// Bytes with no owner are about to be overwritten, so they are copied.
  void add(std::string_view bytes, const Output::Owner* owner) {
    if (bytes.empty()) return;
    if (owner != nullptr) {
      pieces_.push_back({.borrowed = bytes, .owner = *owner});
      return;
    }
    if (pieces_.empty() || pieces_.back().owner) pieces_.emplace_back();
    pieces_.back().copy += bytes;
    copied_ += bytes.size();
  }

  bool empty() const { return pieces_.empty(); }
  /// The memory that is its own.
  size_t copied_bytes() const { return copied_; }
  std::string_view front() const {
    const Piece& piece = pieces_.front();
    return (piece.owner ? piece.borrowed : std::string_view(piece.copy)).substr(sent_);
  }
  /// No more than `front` has.
  void remove(size_t bytes) {
    sent_ += bytes;
    if (!front().empty()) return;
    copied_ -= pieces_.front().copy.size();
    pieces_.pop_front();
    sent_ = 0;
  }

 private:
  struct Piece {
    std::string copy;
    std::string_view borrowed;
    Output::Owner owner;
  };

  std::list<Piece> pieces_;
  size_t sent_ = 0;  // of the first
  size_t copied_ = 0;
};

}  // namespace tenantry
