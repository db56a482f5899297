#include "config/document/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8.h>

#include <array>
#include <cerrno>
#include <span>
#include <system_error>

namespace tenantry {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_file = size_t{64} << 20;  // some 300,000 clients

FileText failure(int error) {
  return {std::nullopt, std::generic_category().message(error)};
}

FileText read_all(int descriptor) {
  std::string text;
  std::array<char, 16384> chunk{};
  while (text.size() <= largest_file) {
    const ssize_t count = ::read(descriptor, chunk.data(), chunk.size());
    if (count == 0) return {std::move(text), {}};
    if (count > 0) {
      text.append(chunk.data(), static_cast<size_t>(count));
    } else if (errno != EINTR) {
      return failure(errno);
    }
  }
  return {std::nullopt, "it is larger than 64 MiB"};
}

/// Follows links, so it sees the new directory that Kubernetes swaps in behind an unchanged name.
std::string stamp_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return fmt::format("{} is missing\n", path.string());
  return fmt::format("{} {} {} {} {}.{} {}.{}\n", path.string(), status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace

FileText read_text_file(const fs::path& path) {
  // Opened without waiting, or a pipe that has no writer would hang a reload.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return failure(errno);
  ::fcntl(descriptor, F_SETFL, 0);
  FileText file = read_all(descriptor);
  ::close(descriptor);
  if (!file.text) return file;

  if (file.text->find('\0') != std::string::npos) {
    return {std::nullopt, "it has NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text"};
  }
  if (utf8::starts_with_bom(file.text->begin(), file.text->end())) file.text->erase(0, sizeof utf8::bom);
  return file;
}

bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

std::string escape_wildcards(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '\\' || has_wildcards({&c, 1})) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

std::optional<std::vector<fs::path>> expand_wildcards(const std::string& pattern) {
  const auto is_fatal = [](const char*, int error) { return error == ENOENT || error == ENOTDIR ? 0 : 1; };
  glob_t found{};
  const int status = ::glob(pattern.c_str(), GLOB_MARK, is_fatal, &found);
  std::vector<fs::path> paths;
  for (const std::string_view match : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!match.ends_with('/')) paths.emplace_back(match);
  }
  ::globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH) return std::nullopt;
  return paths;
}

std::string fingerprint(const std::vector<fs::path>& sources) {
  std::string stamps;
  for (const fs::path& source : sources) {
    stamps += stamp_of(source);
    if (!has_wildcards(source.native())) continue;
    for (const fs::path& match : expand_wildcards(source).value_or(std::vector<fs::path>{})) {
      stamps += stamp_of(match);
    }
  }
  return stamps;
}

}  // namespace tenantry
