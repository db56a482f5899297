// Where the audit log's lines go.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "config/model/config.h"

namespace tenantry {

/// For one thread at a time. Calls give an errno, or zero, and may block.
class AuditSink {
 public:
  virtual ~AuditSink() = default;

  /// Also to open the same file anew.
  virtual int open(const std::optional<AuditConfig>& config) = 0;
  /// A line that fails is given again.
  virtual int write(std::string_view line) = 0;
  /// Why a line could not be written now, found without writing one.
  virtual int check() = 0;
  virtual std::string describe(int error) const = 0;
};

/// Writes to the file that the config names, or else to standard output; with no config, to the ordinary log.
std::unique_ptr<AuditSink> make_file_sink();

}  // namespace tenantry
