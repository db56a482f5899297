// Reading files and expanding include patterns.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

struct FileText {
  std::optional<std::string> text;  // without a byte-order mark
  std::string error;                // why there is no text
};

FileText read_text_file(const std::filesystem::path& path);

bool has_wildcards(std::string_view pattern);
/// The pattern that matches this path alone.
std::string escape_wildcards(std::string_view path);
/// The sorted matches, less directories. Nothing if a directory on the way exists and cannot be read.
std::optional<std::vector<std::filesystem::path>> expand_wildcards(const std::string& pattern);

/// Changes when any source is written, replaced, relinked, added or removed. It reads no file's contents.
std::string fingerprint(const std::vector<std::filesystem::path>& sources);

}  // namespace tenantry
