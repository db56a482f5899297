#include "base/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include "base/descriptor.h"

namespace tenantry {
namespace {

const std::time_t started_at = std::time(nullptr);

/// A quota of "max" or -1 is no limit.
void apply_quota(std::istream& quota_file, std::istream& period_file, unsigned& cores) {
  int64_t quota = 0;
  int64_t period = 0;
  if (quota_file >> quota && period_file >> period && quota > 0 && period > 0) {
    cores = static_cast<unsigned>(std::min<int64_t>(cores, (quota + period - 1) / period));
  }
}

std::optional<uint64_t> count_open_files() {
  const char* const directory = "/proc/self/fd";
  // From Linux 6.2 the size is the count, which saves listing thousands of entries.
  if (struct stat status{}; stat(directory, &status) == 0 && status.st_size > 0) return status.st_size;
  std::error_code error;
  uint64_t count = 0;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error))
    ++count;
  return error ? std::nullopt : std::optional(count - 1);  // less the one that reads the directory
}

}  // namespace

unsigned available_cores() {
  unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    cores = static_cast<unsigned>(CPU_COUNT(&allowed));

  // Each line is `id:controllers:path`. A limit may be on the process's own group or on any above it.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const std::filesystem::path root = std::filesystem::path("/sys/fs/cgroup") / controllers;
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      std::ifstream both(root / group / "cpu.max");
      apply_quota(both, both, cores);
      std::ifstream quota(root / group / "cpu.cfs_quota_us");
      std::ifstream period(root / group / "cpu.cfs_period_us");
      apply_quota(quota, period, cores);
      if (group.empty()) break;
    }
  }
  return cores;
}

void yield_to_workers() {
  constexpr int step = 5;
  thread_local bool lowered = false;
  // On Linux, priority belongs to a thread.
  if (!std::exchange(lowered, true)) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + step);
}

void return_large_buffers() {
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
}

void return_free_pages() {
  malloc_trim(0);
}

void raise_file_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

uint64_t file_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/// The kernel hands out the lowest free number, so a high one means that all below it are taken.
bool is_in_reserve(int fd) {
  constexpr uint64_t largest_reserve = 64;
  const uint64_t limit = file_limit();
  return static_cast<uint64_t>(fd) >= limit - std::min(limit / 8, largest_reserve);
}

bool lacks_descriptors() {
  const Descriptor next(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  return !next || is_in_reserve(next.get());
}

ProcessUse process_use() {
  ProcessUse use{.started_at = started_at,
                 .cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
                 .max_files = file_limit(),
                 .open_files = count_open_files()};
  std::ifstream pages("/proc/self/statm");
  if (uint64_t mapped = 0, resident = 0; pages >> mapped >> resident)
    use.resident_bytes = resident * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return use;
}

}  // namespace tenantry
