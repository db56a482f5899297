// What each fuzzer defines, and what they all share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenantry::fuzz {

/// Valid inputs to start from.
std::vector<std::string> seeds();
/// An exception that escapes is a finding, as a sanitizer's report is.
void run(std::string_view input);

[[noreturn]] void fail(std::string_view fault, std::string_view evidence = {});

inline void require(bool holds, std::string_view fault, std::string_view evidence = {}) {
  if (!holds) fail(fault, evidence);
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Removes the first byte, which chooses how the rest is used.
inline unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

/// An input's parts lie between separators, so that a mutation need not mend a length.
std::vector<std::string_view> parts_of(std::string_view input);
std::string input_of(unsigned choice, const std::vector<std::string>& parts);

}  // namespace tenantry::fuzz
