// librdkafka uses C11 threads, which glibc builds on pthreads by internal calls that no sanitizer sees. TSan
// crashes on a thread that it has not seen start, so a sanitized proxy makes the public calls instead.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

int result_of(int error) {
  if (error == ETIMEDOUT) return thrd_timedout;
  return error == 0 ? thrd_success : thrd_error;
}

pthread_mutex_t* posix(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}

pthread_cond_t* posix(cnd_t* condition) {
  return reinterpret_cast<pthread_cond_t*>(condition);
}

struct Start {
  thrd_start_t function;
  void* argument;
};

void* run_thread(void* owned) {
  const Start start = *std::unique_ptr<Start>(static_cast<Start*>(owned));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pthread's result is a pointer
  return reinterpret_cast<void*>(static_cast<intptr_t>(start.function(start.argument)));
}

}  // namespace

extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return result_of(pthread_create(thread, nullptr, run_thread, new Start{function, argument}));
}

int thrd_join(thrd_t thread, int* status) {
  void* result = nullptr;
  const int error = pthread_join(thread, &result);
  if (status != nullptr) *status = static_cast<int>(reinterpret_cast<intptr_t>(result));
  return result_of(error);
}

int mtx_lock(mtx_t* mutex) {
  return result_of(pthread_mutex_lock(posix(mutex)));
}

int mtx_unlock(mtx_t* mutex) {
  return result_of(pthread_mutex_unlock(posix(mutex)));
}

void mtx_destroy(mtx_t* mutex) {
  pthread_mutex_destroy(posix(mutex));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return result_of(pthread_cond_wait(posix(condition), posix(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return result_of(pthread_cond_timedwait(posix(condition), posix(mutex), deadline));
}

}  // extern "C"
