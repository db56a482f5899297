#include "telemetry/audit_sink.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"
#include "telemetry/line_writer.h"
#include "telemetry/log.h"

namespace tenantry {
namespace {

bool is_same_file(const Descriptor& one, const Descriptor& other) {
  struct stat first {};
  struct stat second {};
  return fstat(one.get(), &first) == 0 && fstat(other.get(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

class FileSink final : public AuditSink {
 public:
  int open(const std::optional<AuditConfig>& config) override {
    if (config.has_value() != config_.has_value() || (config && config->file != config_->file)) close();
    config_ = config;
    return is_file() ? open_file() : 0;
  }

  int write(std::string_view line) override {
    if (!config_) return write_log_line(fmt::format("audit: {}", line.substr(0, line.size() - 1)));
    if (const int error = keep_open(); error != 0) return error;
    if (is_torn_) {
      if (const int error = writer_.write(fd(), "\n"); error != 0) return error;
      is_torn_ = false;
    }
    return writer_.write(fd(), line);
  }

  int check() override {
    const int error = keep_open();
    return error != 0 ? error : check_room(fd());
  }

  std::string describe(int error) const override {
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

std::unique_ptr<AuditSink> make_file_sink() {
  return std::make_unique<FileSink>();
}

}  // namespace tenantry
