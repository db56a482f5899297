#include "telemetry/line_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

namespace tenantry {
namespace {

/// Standard output and error are shared with other processes, so they cannot be made non-blocking.
int await_reader(int fd) {
  constexpr int patience_ms = 250;
  pollfd output{.fd = fd, .events = POLLOUT};
  if (poll(&output, 1, patience_ms) == 0) return EAGAIN;
  return (output.revents & (POLLERR | POLLHUP)) != 0 ? EPIPE : 0;
}

/// Not if somebody else has written behind them.
bool take_back(int fd, size_t bytes) {
  struct stat file {};
  if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || lseek(fd, 0, SEEK_CUR) != file.st_size) return false;
  const off_t before = file.st_size - static_cast<off_t>(bytes);
  return ftruncate(fd, before) == 0 && lseek(fd, before, SEEK_SET) == before;
}

}  // namespace

int LineWriter::write(int fd, std::string_view line) {
  if (written_ > 0) {
    if (const int error = finish(fd); error != 0 || begun_ == line) return error;
  }
  begun_ = line;
  return finish(fd);
}

int LineWriter::finish(int fd) {
  while (written_ < begun_.size()) {
    int error = await_reader(fd);
    if (error == 0) {
      const ssize_t count = ::write(fd, begun_.data() + written_, begun_.size() - written_);
      if (count > 0) written_ += static_cast<size_t>(count);
      if (count > 0 || (count < 0 && errno == EINTR)) continue;
      error = count < 0 ? errno : EIO;
    }
    if (written_ > 0 && take_back(fd, written_)) written_ = 0;
    return error;
  }
  written_ = 0;
  return 0;
}

int check_room(int fd) {
  constexpr off_t wanted = 4096;
  struct stat file {};
  if (fstat(fd, &file) != 0) return errno;
  if (const int error = await_reader(fd); error != 0 || S_ISSOCK(file.st_mode)) return error;
  if (write(fd, "", 0) < 0) return errno;
  if (!S_ISREG(file.st_mode)) return 0;
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(file.st_size + wanted) > limit.rlim_cur)
    return EFBIG;
  // This also sets the blocks aside, so the line fits though the disk fills before it comes.
  if (fallocate(fd, FALLOC_FL_KEEP_SIZE, file.st_size, wanted) == 0) return 0;
  if (errno == ENOSPC || errno == EDQUOT) return errno;
  struct statvfs disk {};
  return fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0 ? ENOSPC : 0;
}

}  // namespace tenantry
