// What the parts of `tenantry doctor` share.
#pragma once

#include <fmt/core.h>

#include <iostream>
#include <map>
#include <string>

#include "cli/terminal.h"
#include "cluster/broker_watch.h"

namespace tenantry {

class Diagnosis {
 public:
  static void heading(const std::string& text) { std::cout << for_terminal(text) << '\n'; }
  static void pass(const std::string& text) { print("ok", text); }
  static void warn(const std::string& text, const std::string& fix) {
    print("warn", text);
    print("", "fix: " + fix);
  }
  void fail(const std::string& text, const std::string& fix) {
    ++failures_;
    print("FAIL", text);
    print("", "fix: " + fix);
  }
  /// For a sentence that ends in its own fix, after a semicolon.
  void fail_with_advice(const std::string& sentence, const std::string& fix_if_none) {
    const size_t end = sentence.rfind("; ");
    fail(sentence.substr(0, end), end == std::string::npos ? fix_if_none : sentence.substr(end + 2));
  }
  size_t failures() const { return failures_; }

 private:
  static void print(std::string_view verdict, const std::string& text) {
    std::cout << fmt::format("  {:<4}  {}", verdict, for_terminal(text)) << std::endl;
  }

  size_t failures_ = 0;
};

/// Whether the key set can be read, and has a key for an algorithm that is allowed.
void check_issuer(Diagnosis& report, const OAuthConfig& oauth);

/// Whether the real registry answers, and who owns its subjects.
void check_registry(Diagnosis& report, const Config& config, const SchemaRegistryConfig& registry);

/// The state's cache, whether each namespace can be reached, and what a failover needs.
void check_placement(Diagnosis& report, const Config& config,
                     const std::map<std::string, ClusterView>& views);

/// Every port that `serve` would open, and whether each broker of `clusters` would have one.
void check_listeners(Diagnosis& report, const Config& config,
                     const std::map<std::string, ClusterView>& clusters);

}  // namespace tenantry
