// Collects what is wrong with a policy, so that one run can tell all of it.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/load_result.h"
#include "tenancy/fault.h"

namespace tenantry {

struct PolicyFile {
  std::filesystem::path path;  // as it was named, with links left alone
  size_t order = 0;
};

struct Place {
  const PolicyFile* file = nullptr;  // null in a live change
  uint32_t line = 1;
  uint32_t column = 1;

  /// How a message given at `other` refers to this place: `line 9`, or `FILE:9` in another file.
  std::string seen_from(const Place& other) const;
  /// The same in brackets after a space, or nothing for a live change.
  std::string aside_from(const Place& other) const { return is_live() ? "" : " (" + seen_from(other) + ')'; }
  bool is_live() const { return file == nullptr; }
};

/// The candidate that `word` is most likely a slip for, or empty if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
std::string lower_case(std::string_view text);

/// How much a policy's reader may open.
enum class Reading : uint8_t {
  whole,
  without_secrets,  // no variable, and no file but includes and schemas
  sealed,           // nothing at all, for files that an operator has sent
};

class Report {
 public:
  explicit Report(Reading reading = Reading::whole) : reading_(reading) {}

  bool reads_secrets() const { return reading_ == Reading::whole; }
  bool is_sealed() const { return reading_ == Reading::sealed; }

  const PolicyFile& add_file(std::filesystem::path path);
  void add_source(std::filesystem::path path) { sources_.push_back(std::move(path)); }

  /// A fault is about the object that is being read. `others` are the tenants of any other that it tells of.
  void fault(const Place& place, std::string message, Tenants others = {}) {
    faults_.push_back({place, std::move(message), std::move(others)});
  }
  void warn(const Place& place, std::string message) { warnings_.push_back({place, std::move(message)}); }
  /// A file could not be read, so whatever seems to be missing may well be in it.
  void fault_in_reading(const Place& place, std::string message);
  /// A fault about something that no file declares. It is dropped unless every file was read.
  void fault_of_absence(const Place& place, std::string message);

  /// `; did you mean "x"?`, or else `; ` and the advice.
  std::string suggest(std::string_view word, std::span<const std::string_view> candidates,
                      std::string_view advice) const;

  size_t fault_count() const { return faults_.size(); }
  /// Removes the faults of a live object, which have no places. `object` names it, and `tenant` is its own.
  std::vector<Fault> take_faults(std::string_view object, const std::string& tenant);

  /// The findings in the order of their places, and the sources.
  LoadResult finish();

 private:
  struct Finding {
    Place place;
    std::string message;
    Tenants others{};
  };
  static std::vector<std::string> in_order(std::vector<Finding> findings);

  Reading reading_;
  std::deque<PolicyFile> files_;  // places point into it
  std::vector<std::filesystem::path> sources_;
  std::vector<Finding> faults_;
  std::vector<Finding> warnings_;
  bool read_every_file_ = true;
};

}  // namespace tenantry
