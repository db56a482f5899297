#include "base/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/descriptor.h"

namespace tenantry {
namespace {

/// Gives an errno, or zero.
int spawn(pid_t& child, std::string path, int input, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &files, posix_spawn_file_actions_destroy);
  if (posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) != 0 ||
      posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) != 0 ||
      posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0) != 0 ||
      posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) != 0)
    return ENOMEM;
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const std::array<char*, 2> arguments{path.data(), nullptr};
  const int error =
      posix_spawn(&child, path.c_str(), &files, &attributes, arguments.data(), &arguments.back());
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

std::string run_sibling(std::string_view name, std::string_view input, size_t most) {
  const auto require = [&](int error) {
    if (error != 0)
      throw std::system_error(error, std::generic_category(), fmt::format("cannot run {}", name));
  };
  // In a file, so that neither side waits for the other.
  const Descriptor given(memfd_create("input", MFD_CLOEXEC));
  require(given && pwrite(given.get(), input.data(), input.size(), 0) == std::ssize(input) ? 0 : errno);
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno);
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  pid_t child = 0;
  require(spawn(child, std::filesystem::read_symlink("/proc/self/exe").replace_filename(name), given.get(),
                to_parent.get()));
  const std::unique_ptr<pid_t, void (*)(const pid_t*)> reaper(&child, [](const pid_t* pid) {
    kill(*pid, SIGKILL);
    waitpid(*pid, nullptr, 0);
  });
  to_parent = Descriptor();

  std::string output;
  std::array<char, size_t{16} << 10U> piece{};
  while (output.size() < most) {
    const ssize_t size = read(from_child.get(), piece.data(), std::min(piece.size(), most - output.size()));
    if (size == 0 || (size < 0 && errno != EINTR)) break;
    if (size > 0) output.append(piece.data(), static_cast<size_t>(size));
  }
  return output;
}

}  // namespace tenantry
