#include "net/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>

namespace tenantry {
namespace {

/// A pipe stays borrowed only while its reader is slow, and each can pin a mebibyte in the kernel.
constexpr size_t max_borrowed = 16;
constexpr size_t max_spare = 4;

struct Pool {
  std::array<std::unique_ptr<Pipe>, max_spare> spare;  // fixed, since returning a pipe must not fail
  size_t spares = 0;
  size_t borrowed = 0;
  std::chrono::steady_clock::time_point retry_at;
};
thread_local Pool pool;

std::unique_ptr<Pipe> open_pipe() {
  const auto now = std::chrono::steady_clock::now();
  if (now < pool.retry_at) return nullptr;
  if (int ends[2]; pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0) {
    auto pipe = std::make_unique<Pipe>(Pipe{Descriptor(ends[0]), Descriptor(ends[1])});
    if (fcntl(ends[1], F_SETPIPE_SZ, Pipe::capacity) >= 0) return pipe;
  }
  pool.retry_at = now + std::chrono::seconds(1);
  return nullptr;
}

}  // namespace

void ReturnPipe::operator()(Pipe* pipe) const {
  std::unique_ptr<Pipe> owned(pipe);
  --pool.borrowed;
  if (pipe->bytes == 0 && pool.spares < max_spare) pool.spare[pool.spares++] = std::move(owned);
}

BorrowedPipe borrow_pipe() {
  if (pool.borrowed == max_borrowed) return nullptr;
  BorrowedPipe pipe(pool.spares > 0 ? pool.spare[--pool.spares].release() : open_pipe().release());
  if (pipe) ++pool.borrowed;
  return pipe;
}

}  // namespace tenantry
