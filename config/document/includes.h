// Gathers the tables of a policy file and of all the files that it includes.
#pragma once

#include <deque>
#include <filesystem>
#include <string_view>
#include <vector>

#include "config/document/setting.h"

namespace tenantry {

struct SentFile {
  std::string name;
  std::string toml;
};

class Documents {
 public:
  Documents(const std::filesystem::path& file, Report& report);
  /// `name` stands for the first file in messages.
  Documents(std::string_view text, const std::filesystem::path& name, Report& report);
  /// For at least one file, and a sealed report, under which no `include` is followed.
  Documents(const std::vector<SentFile>& files, Report& report);

  /// One for each file.
  const std::deque<Node>& roots() const { return roots_; }
  Report& report() const { return *report_; }
  /// The start of the first file, for faults that have no better place.
  const Place& start() const { return start_; }

  /// A table such as `[defaults]`, which only one file may have.
  Setting single(std::string_view key) const;
  /// As `single`, for a second look: it reports nothing.
  Setting first(std::string_view key) const;
  /// The tables `[key.NAME]` of all files. A repeated name is a fault.
  std::vector<Setting> named(std::string_view key) const;
  /// The tables `[[key]]` of all files.
  std::vector<Setting> repeated(std::string_view key) const;

 private:
  struct Visits;
  void read(const PolicyFile& file, const Place& named_at, Visits& visits);
  void parse(std::string_view text, const PolicyFile& file, Visits& visits);
  void include(const Setting& pattern, Visits& visits);

  Report* report_;
  Place start_;
  std::deque<Node> roots_;  // fields point into it
};

}  // namespace tenantry
