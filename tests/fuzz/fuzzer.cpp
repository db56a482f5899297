#include "tests/fuzz/fuzzer.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tenantry::fuzz {
namespace {

constexpr std::string_view separator = "<|part|>";

}  // namespace

void fail(std::string_view fault, std::string_view evidence) {
  const std::string line = "FINDING: " + std::string(fault) + ": " + std::string(evidence) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
  std::abort();
}

std::vector<std::string_view> parts_of(std::string_view input) {
  constexpr size_t most_parts = 8;
  std::vector<std::string_view> parts;
  while (parts.size() < most_parts) {
    const size_t end = input.find(separator);
    parts.push_back(input.substr(0, end));
    if (end == std::string_view::npos) break;
    input.remove_prefix(end + separator.size());
  }
  return parts;
}

std::string input_of(unsigned choice, const std::vector<std::string>& parts) {
  std::string input(1, static_cast<char>(choice));
  for (const std::string& part : parts) input.append(&part == &parts.front() ? "" : separator).append(part);
  return input;
}

}  // namespace tenantry::fuzz

/// Writes the seeds into the corpus, if the last argument is one.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  size_t number = 0;
  for (const std::string& seed : tenantry::fuzz::seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  tenantry::fuzz::run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
