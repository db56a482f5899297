// Preloaded into the proxy, this fails one allocation of a worker when the test says so.
//
// The file that FAILING_MALLOC names holds a 64-bit count. Each allocation on a thread that has called
// epoll_wait, other than the main one, lowers a count above zero, and the one that reaches zero fails.
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>

extern "C" void* __libc_malloc(size_t size);

namespace {

[[gnu::tls_model("initial-exec")]] thread_local std::atomic<int64_t>* countdown = nullptr;

}  // namespace

extern "C" int epoll_wait(int epoll, epoll_event* events, int most, int timeout) {
  if (countdown == nullptr && gettid() != getpid()) {
    const int file = open(std::getenv("FAILING_MALLOC"), O_RDWR | O_CLOEXEC);
    countdown = static_cast<std::atomic<int64_t>*>(
        mmap(nullptr, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    close(file);
  }
  return epoll_pwait(epoll, events, most, timeout, nullptr);
}

extern "C" void* malloc(size_t size) noexcept {
  const bool is_counting = countdown != nullptr && *countdown > 0;
  if (is_counting && --*countdown == 0) {
    errno = ENOMEM;
    return nullptr;
  }
  return __libc_malloc(size);
}
