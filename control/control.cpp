#include "control/control.h"

namespace tenantry {
namespace {

class FilesOnly final : public Steward {
 public:
  explicit FilesOnly(Gateway& gateway) : gateway_(gateway) {}
  std::vector<std::string> reload(std::shared_ptr<const Config> files) override {
    gateway_.publish(std::move(files));
    return {};
  }
  void topic_changed(const std::string&, Api, const std::string&) override {}
  void clear_deletions(const std::string&, std::vector<std::string> names,
                       std::function<void(const Hindrances&)> done) override {
    Hindrances all;
    for (std::string& name : names) all[name].fault = "there is no state";
    done(all);
  }
  void stop() override {}

 private:
  Gateway& gateway_;
};

}  // namespace

std::unique_ptr<Steward> make_control(Gateway& gateway, std::shared_ptr<const Config> files) {
  gateway.publish(std::move(files));
  return std::make_unique<FilesOnly>(gateway);
}

}  // namespace tenantry
