#include "telemetry/audit_writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/descriptor.h"
#include "telemetry/line_writer.h"
#include "telemetry/log.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto waiting_limit = 2s;
constexpr auto retry_interval = 250ms;
constexpr auto closing_limit = 300ms;

size_t queue_limit(AuditWriter::Priority priority) {
  return (size_t{4} + 2 * static_cast<size_t>(priority)) << 20U;
}

bool is_same_file(const Descriptor& one, const Descriptor& other) {
  struct stat first {};
  struct stat second {};
  return fstat(one.get(), &first) == 0 && fstat(other.get(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// A file, standard output or the ordinary log. Calls give an errno, or zero, and may block.
class AuditOutput {
 public:
  int open(const std::optional<AuditConfig>& config) {
    if (config.has_value() != config_.has_value() || (config && config->file != config_->file)) close();
    config_ = config;
    return is_file() ? open_file() : 0;
  }

  int write(std::string_view line) {
    if (!config_) return write_log_line(fmt::format("audit: {}", line.substr(0, line.size() - 1)));
    if (const int error = keep_open(); error != 0) return error;
    if (is_torn_) {
      if (const int error = writer_.write(fd(), "\n"); error != 0) return error;
      is_torn_ = false;
    }
    return writer_.write(fd(), line);
  }

  int check() {
    const int error = keep_open();
    return error != 0 ? error : check_room(fd());
  }

  std::string describe(int error) const {
    return fmt::format("{}: {}",
                       is_file() ? config_->file.string()
                       : config_ ? "standard output"
                                 : "standard error",
                       error == EAGAIN || error == ENXIO ? "nobody reads it" : describe_errno(error));
  }

 private:
  bool is_file() const { return config_ && !config_->file.empty(); }
  int fd() const { return is_file() ? file_.get() : config_ ? STDOUT_FILENO : STDERR_FILENO; }

  void close() {
    file_ = {};
    writer_ = {};
    is_torn_ = false;
  }

  /// A file that has been deleted still takes lines, and nobody would ever see them.
  int keep_open() {
    struct stat file {};
    if (!is_file() || (fstat(file_.get(), &file) == 0 && file.st_nlink > 0)) return 0;
    return open_file();
  }

  int open_file() {
    // Without O_NONBLOCK, opening a FIFO waits for a reader.
    Descriptor next(::open(config_->file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK,
                           S_IRUSR | S_IWUSR | S_IRGRP));
    if (!next) {
      const int error = errno;
      const bool frees_a_descriptor = file_ && (error == EMFILE || error == ENFILE);
      close();
      return frees_a_descriptor ? open_file() : error;
    }
    if (is_same_file(next, file_)) return 0;
    close();
    file_ = std::move(next);
    is_torn_ = ends_within_a_line();
    return 0;
  }

  /// As after a crash.
  bool ends_within_a_line() const {
    struct stat file {};
    if (fstat(file_.get(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0) return false;
    const Descriptor reading(::open(config_->file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    char last = 0;
    return pread(reading.get(), &last, 1, file.st_size - 1) == 1 && last != '\n';
  }

  std::optional<AuditConfig> config_;
  Descriptor file_;
  LineWriter writer_;
  bool is_torn_ = false;
};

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

  AuditOutput output;  // the thread's own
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
  bool wants_check = false;
  bool is_urged = false;
  bool is_closing = false;
  bool has_ended = false;
  bool hangs = false;

 private:
  template <typename Call>
  static int unlocked(Lock& lock, Call call) {
    lock.unlock();
    const int error = call();
    lock.lock();
    return error;
  }

  int write_lines(Lock& lock) {
    const bool checks = std::exchange(wants_check, false) || !fault.empty();
    for (const uint64_t last = appended;; ++written) {
      if (reopening && (written >= reopening->after || !fault.empty())) {
        const std::optional<AuditConfig> config = std::exchange(reopening, std::nullopt)->config;
        if (const int error = unlocked(lock, [&] { return output.open(config); }); error != 0) return error;
      }
      if (written == last) break;
      const std::string& line = lines.front();  // appending to a deque moves nothing
      if (const int error = unlocked(lock, [&] { return output.write(line); }); error != 0) return error;
      bytes -= line.size();
      lines.pop_front();
    }
    return checks ? unlocked(lock, [&] { return output.check(); }) : 0;
  }

  void report(int error) {
    hangs = false;
    const std::string why = error == 0 ? "" : output.describe(error);
    if (std::exchange(fault, why) == why || is_closing) return;
    if (error == 0) return spdlog::info("the audit log can be written again");
    spdlog::error("cannot write the audit log to {}", why);
  }
};

AuditWriter::AuditWriter(const std::optional<AuditConfig>& config) : queue_(std::make_shared<Queue>()) {
  // A FIFO's reader may start later.
  if (const int error = queue_->output.open(config); error != 0 && error != ENXIO)
    throw std::runtime_error("cannot open the audit log " + queue_->output.describe(error));
  thread_ = std::thread([queue = queue_] { queue->run(); });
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
  return queue_->hangs || !queue_->fault.empty();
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
