#include "control/state/kafka_state_log.h"

#include <atomic>
#include <utility>

#include "control/state/state_reader.h"
#include "control/state/state_writer.h"

namespace tenantry {
namespace {

class KafkaStateLog final : public StateLog {
 public:
  KafkaStateLog(StateConfig config, AdminPool& admins)
      : config_(std::move(config)), admins_(admins), reader_(config_, admins) {}

  void start(Listener listener, std::function<void()> on_ready) override {
    reader_.start(std::move(listener), std::move(on_ready));
  }
  void stop() override {
    stopped_ = true;
    reader_.stop();
  }

  std::string fault() const override { return reader_.fault(); }
  std::optional<StateAge> age() const override { return reader_.age(); }
  int64_t find_end() override { return reader_.find_end(); }
  bool reaches(int64_t end, Clock::duration limit) override { return reader_.reaches(end, limit); }
  bool has_read(const std::string& change_id) const override { return reader_.has_read(change_id); }

  void open_writer() override { writer_.open(admins_.upstream_of(config_.cluster), config_.topic); }
  bool has_writer() const override { return writer_.is_open(); }
  void drop_outdated_writer() override { writer_.drop_unless_on(admins_.upstream_of(config_.cluster)); }
  int64_t commit(const std::vector<StateRecord>& records, const std::string& change_id) override {
    return writer_.commit(records, change_id);
  }

 private:
  const StateConfig config_;
  AdminPool& admins_;
  std::atomic<bool> stopped_ = false;
  StateWriter writer_{stopped_};
  StateReader reader_;
};

}  // namespace

std::unique_ptr<StateLog> make_kafka_state_log(const StateConfig& config, AdminPool& admins) {
  return std::make_unique<KafkaStateLog>(config, admins);
}

}  // namespace tenantry
