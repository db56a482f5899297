// Preloaded into the proxy, to give it troubles that a test cannot give the machine. Files in the folder
// $TROUBLES turn them on: `clock` is a link to a number of seconds, and `stuck` a link to a thread's name.
#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

namespace {

std::string setting(const char* name) {
  const int error = errno;
  std::array<char, 32> text{};
  const ssize_t size =
      readlink((std::string(std::getenv("TROUBLES")) + '/' + name).c_str(), text.data(), text.size());
  errno = error;
  return {text.data(), size < 0 ? 0 : static_cast<size_t>(size)};
}

time_t clock_error() {
  return std::strtol(setting("clock").c_str(), nullptr, 10);
}

timespec in_true_time(const timespec* deadline) {
  return {deadline->tv_sec - clock_error(), deadline->tv_nsec};
}

template <typename Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

int clock_gettime(clockid_t clock, timespec* now) {
  static const auto next = real(clock_gettime, "clock_gettime");
  const int result = next(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += clock_error();
  return result;
}

int gettimeofday(timeval* now, void* zone) {
  static const auto next = real(gettimeofday, "gettimeofday");
  const int result = next(now, zone);
  now->tv_sec += clock_error();
  return result;
}

int timespec_get(timespec* now, int base) {
  clock_gettime(CLOCK_REALTIME, now);
  return base;
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  static const auto next = real(cnd_timedwait, "cnd_timedwait");
  const timespec until = in_true_time(deadline);
  return next(condition, mutex, &until);
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) {
  static const auto next = real(pthread_mutex_timedlock, "pthread_mutex_timedlock");
  const timespec until = in_true_time(deadline);
  return next(mutex, &until);
}

int epoll_wait(int poller, epoll_event* events, int most, int timeout) {
  static const auto next = real(epoll_wait, "epoll_wait");
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  while (setting("stuck") == name.data()) usleep(50'000);
  return next(poller, events, most, timeout);
}

/// A name under .test gets no answer, as when DNS is down.
int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto next = real(getaddrinfo, "getaddrinfo");
  if (host == nullptr || !std::string_view(host).ends_with(".test")) return next(host, service, hints, found);
  if (hints != nullptr && (hints->ai_flags & AI_NUMERICHOST) != 0) return EAI_NONAME;
  sleep(60);
  return EAI_AGAIN;
}
}
