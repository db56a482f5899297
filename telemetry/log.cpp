#include "telemetry/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <mutex>
#include <thread>

#include "base/thread.h"
#include "telemetry/line_writer.h"

namespace tenantry {
namespace {

constexpr size_t queued_lines = 4096;

/// Unlike spdlog's own, it counts what it cannot write, and leaves no half line on a full disk.
class StandardError final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  int write_now(const spdlog::details::log_msg& message) {
    const std::lock_guard lock(mutex_);
    return put(message);
  }

  std::atomic<uint64_t> refused = 0;
  std::atomic<uint64_t> flushes = 0;

 private:
  int put(const spdlog::details::log_msg& message) {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    int error = EAGAIN;
    while (error == EAGAIN) error = writer_.write(STDERR_FILENO, {line.data(), line.size()});
    return error;
  }
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (put(message) != 0) ++refused;
  }
  void flush_() override { ++flushes; }

  LineWriter writer_;
};

struct LogQueue {
  std::shared_ptr<StandardError> sink = std::make_shared<StandardError>();
  std::shared_ptr<spdlog::details::thread_pool> thread =
      std::make_shared<spdlog::details::thread_pool>(queued_lines, 1, [] { name_this_thread("log"); });
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::async_logger>(
      "tenantry", sink, thread, spdlog::async_overflow_policy::overrun_oldest);
};

/// Never destroyed, since that would wait for a thread that may be stuck in a write.
LogQueue& log_queue() {
  static auto* const queue = new LogQueue;
  return *queue;
}

}  // namespace

void start_log_queue() {
  // The default handler prints to standard error, on the caller's thread.
  log_queue().logger->set_error_handler([](const std::string& /*why*/) { ++log_queue().sink->refused; });
  spdlog::set_default_logger(log_queue().logger);
}

uint64_t dropped_log_lines() {
  return log_queue().thread->overrun_counter() + log_queue().sink->refused;
}

int write_log_line(std::string_view message) {
  return log_queue().sink->write_now({"tenantry", spdlog::level::info, message});
}

void flush_log(std::chrono::milliseconds limit) {
  LogQueue& queue = log_queue();
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const uint64_t before = queue.sink->flushes;
  queue.logger->flush();  // only joins the queue
  while (queue.sink->flushes == before && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace tenantry
