// Bytes on their way out: small rewritten pieces, between runs that are not copied.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

class Output {
 public:
  /// Keeps a run's bytes alive. A run without an owner lasts only until the next read.
  using Owner = std::shared_ptr<const void>;

  /// Where rewritten bytes are appended.
  std::string& bytes() { return bytes_; }
  bool empty() const { return bytes_.empty() && runs_.empty(); }
  size_t size() const {
    size_t total = bytes_.size();
    for (const Run& run : runs_) total += run.bytes.size();
    return total;
  }

  void borrow(std::string_view run, Owner owner = nullptr) {
    // Below this, a copy costs less than one more entry in a gathered write.
    constexpr size_t worth_gathering = 2048;
    if (run.size() < worth_gathering) {
      bytes_ += run;
    } else {
      runs_.push_back({bytes_.size(), run, std::move(owner)});
    }
  }

  /// Calls `visit(piece, owner)` for each piece in order.
  template <typename Visit>
  void for_each(Visit visit) const {
    const std::string_view bytes = bytes_;
    size_t done = 0;
    for (const Run& run : runs_) {
      if (run.position > done) visit(bytes.substr(done, run.position - done), Owner{});
      visit(run.bytes, run.owner);
      done = run.position;
    }
    if (done < bytes.size()) visit(bytes.substr(done), Owner{});
  }

  void clear() {
    constexpr size_t worth_keeping = size_t{1} << 20U;
    bytes_.clear();
    if (bytes_.capacity() > worth_keeping) bytes_.shrink_to_fit();
    runs_.clear();
  }

 private:
  struct Run {
    size_t position;  // in bytes_
    std::string_view bytes;
    Owner owner;
  };

  std::string bytes_;
  std::vector<Run> runs_;
};

}  // namespace tenantry
