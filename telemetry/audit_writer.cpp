#include "telemetry/audit_writer.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/thread.h"
#include "base/time.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto waiting_limit = 2s;
constexpr auto retry_interval = 250ms;
constexpr auto closing_limit = 300ms;

size_t queue_limit(AuditWriter::Priority priority) {
  return (size_t{4} + 2 * static_cast<size_t>(priority)) << 20U;
}

}  // namespace

/// The thread works in rounds, so that a caller can wait for one that began after its question.
class AuditWriter::Queue {
 public:
  using Lock = std::unique_lock<std::mutex>;
  struct Reopening {
    std::optional<AuditConfig> config;
    uint64_t after;  // the last line for the old file
  };

  void run() {
    Lock lock(mutex);
    for (bool is_last = false; !is_last;) {
      if (fault.empty()) {
        wake.wait(lock, [&] { return is_urged || reopening || !lines.empty(); });
      } else {
        wake.wait_for(lock, retry_interval, [&] { return is_urged; });
      }
      is_last = is_closing;
      is_urged = false;
      ++rounds_begun;
      try {
        report(write_lines(lock));
      } catch (const std::exception&) {
        if (!lock) lock.lock();
        overdue_at = Clock::time_point::max();
        fault = "out of memory";  // short enough to need none
      }
      rounds_ended = rounds_begun;
      has_ended = is_last;
      done.notify_all();
    }
  }

  /// False if the thread hangs.
  bool await_round(Lock& lock) {
    const uint64_t before = rounds_begun;
    is_urged = true;
    wake.notify_one();
    return done.wait_for(lock, waiting_limit, [&] { return rounds_ended > before; });
  }

  std::unique_ptr<AuditSink> sink;  // the thread's own
  std::mutex mutex;
  std::condition_variable wake;
  std::condition_variable done;
  std::deque<std::string> lines;
  size_t bytes = 0;
  uint64_t appended = 0;
  uint64_t written = 0;
  uint64_t rounds_begun = 0;
  uint64_t rounds_ended = 0;
  std::optional<Reopening> reopening;
  std::string fault;
  Clock::time_point overdue_at = Clock::time_point::max();  // for the call to the sink that is under way
  bool wants_check = false;
  bool is_urged = false;
  bool is_closing = false;
  bool has_ended = false;
  bool hangs = false;

 private:
  template <typename Call>
  int unlocked(Lock& lock, Call call) {
    overdue_at = Clock::now() + waiting_limit;
    lock.unlock();
    const int error = call();
    lock.lock();
    overdue_at = Clock::time_point::max();
    return error;
  }

  int write_lines(Lock& lock) {
    const bool checks = std::exchange(wants_check, false) || !fault.empty();
    for (const uint64_t last = appended;; ++written) {
      if (reopening && (written >= reopening->after || !fault.empty())) {
        const std::optional<AuditConfig> config = std::exchange(reopening, std::nullopt)->config;
        if (const int error = unlocked(lock, [&] { return sink->open(config); }); error != 0) return error;
      }
      if (written == last) break;
      const std::string& line = lines.front();  // appending to a deque moves nothing
      if (const int error = unlocked(lock, [&] { return sink->write(line); }); error != 0) return error;
      bytes -= line.size();
      lines.pop_front();
    }
    return checks ? unlocked(lock, [&] { return sink->check(); }) : 0;
  }

  void report(int error) {
    hangs = false;
    const std::string why = error == 0 ? "" : sink->describe(error);
    if (std::exchange(fault, why) == why || is_closing) return;
    if (error == 0) return spdlog::info("the audit log can be written again");
    spdlog::error("cannot write the audit log to {}", why);
  }
};

AuditWriter::AuditWriter(const std::optional<AuditConfig>& config, std::unique_ptr<AuditSink> sink)
    : queue_(std::make_shared<Queue>()) {
  queue_->sink = std::move(sink);
  // A FIFO's reader may start later.
  if (const int error = queue_->sink->open(config); error != 0 && error != ENXIO)
    throw std::runtime_error("cannot open the audit log " + queue_->sink->describe(error));
  thread_ = start_thread("audit-log", [queue = queue_] { queue->run(); });
}

AuditWriter::~AuditWriter() {
  Queue::Lock lock(queue_->mutex);
  queue_->is_closing = queue_->is_urged = true;
  queue_->wake.notify_one();
  const bool has_ended = queue_->done.wait_for(lock, closing_limit, [&] { return queue_->has_ended; });
  const size_t left = queue_->lines.size();
  lock.unlock();
  if (left > 0) spdlog::error("{} lines have not reached the audit log", left);
  if (has_ended) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void AuditWriter::reopen(const std::optional<AuditConfig>& config) {
  const std::lock_guard lock(queue_->mutex);
  queue_->reopening = {config, queue_->reopening ? queue_->reopening->after : queue_->appended};
  queue_->is_urged = true;
  queue_->wake.notify_one();
}

std::optional<uint64_t> AuditWriter::append(std::string line, Priority priority) {
  const std::lock_guard lock(queue_->mutex);
  if (queue_->bytes >= queue_limit(priority)) return std::nullopt;
  queue_->bytes += queue_->lines.emplace_back(std::move(line)).size();
  queue_->wake.notify_one();
  return ++queue_->appended;
}

bool AuditWriter::has_room_for(Priority priority) const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->bytes < queue_limit(priority);
}

bool AuditWriter::is_failing() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->hangs || !queue_->fault.empty() || Clock::now() > queue_->overdue_at;
}

bool AuditWriter::await_written(uint64_t number) {
  Queue::Lock lock(queue_->mutex);
  if (queue_->written < number && !queue_->hangs && !queue_->await_round(lock)) queue_->hangs = true;
  return queue_->written >= number;
}

std::string AuditWriter::check() {
  Queue::Lock lock(queue_->mutex);
  queue_->wants_check = true;
  if (!queue_->hangs && !queue_->await_round(lock)) queue_->hangs = true;
  return queue_->hangs ? "a write to it does not return" : queue_->fault;
}

}  // namespace tenantry
