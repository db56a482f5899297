// The thread that writes the audit log, and the bounded queue before it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "config/model/config.h"
#include "telemetry/audit_sink.h"

namespace tenantry {

/// Thread-safe. With no config, lines go to the ordinary log. Those that cannot be written stay in the queue,
/// and are tried again.
class AuditWriter {
 public:
  /// The queue has more room for each than for the one before.
  enum class Priority : uint8_t { client, operator_request, operator_change };

  /// Throws std::runtime_error if the file cannot be opened.
  AuditWriter(const std::optional<AuditConfig>& config, std::unique_ptr<AuditSink> sink);
  AuditWriter(const AuditWriter&) = delete;
  AuditWriter& operator=(const AuditWriter&) = delete;
  /// Waits briefly for the queue to empty.
  ~AuditWriter();

  // These never wait for the file.
  /// Later lines go to a file that is opened anew.
  void reopen(const std::optional<AuditConfig>& config);
  /// Gives the line's number, or nothing if the queue is full.
  std::optional<uint64_t> append(std::string line, Priority priority);
  bool has_room_for(Priority priority) const;
  bool is_failing() const;

  // These wait for 2 s at most.
  bool await_written(uint64_t number);
  /// Why a line could not be written now; empty if it could.
  std::string check();

 private:
  class Queue;
  std::shared_ptr<Queue> queue_;  // shared with the thread, which is left behind if it hangs
  std::jthread thread_;
};

}  // namespace tenantry
