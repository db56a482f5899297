// A topic of one partition that is written and read by offset, a request at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/admin/admin.h"

namespace tenantry {

struct LogRecord {
  std::string key;
  std::optional<std::string> value{};  // absent for a tombstone
  // These are for one that has been read.
  int64_t offset = 0;
  int64_t time = -1;
  std::string fault{};  // why it could not be decoded
};

/// Calls block, and throw std::runtime_error. One thread at a time.
class RecordLog {
 public:
  struct Stretch {
    std::vector<LogRecord> records;
    int64_t next = 0;
    bool is_last = true;
  };

  virtual ~RecordLog() = default;

  /// Writes one batch to all replicas in sync, and gives its first offset. It is sent once, so after a throw
  /// it may or may not be there.
  virtual int64_t append(std::span<const LogRecord> records) = 0;
  /// At least one batch, and no more than fit in `bytes`. Nothing if `from` is outside the log.
  virtual std::optional<Stretch> read(int64_t from, int64_t bytes) = 0;
  virtual int64_t first_offset() = 0;
  /// It differs for a topic that has been made anew, and is empty while there is none.
  virtual const std::string& id() const = 0;
};

/// It keeps to the leader that it finds when it is made, so make another after a fault.
class PartitionLog final : public RecordLog {
 public:
  PartitionLog(ClusterAdmin& cluster, std::string topic);

  int64_t append(std::span<const LogRecord> records) override;
  std::optional<Stretch> read(int64_t from, int64_t bytes) override;
  int64_t first_offset() override;
  const std::string& id() const override { return id_; }

 private:
  int32_t leader() const;

  ClusterAdmin& cluster_;
  std::string topic_;
  std::vector<Value> described_;
  std::string id_;
};

}  // namespace tenantry
