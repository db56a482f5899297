#include "proxy/detached_listing.h"

#include <stdexcept>

#include "protocol/frame.h"
#include "proxy/routing.h"
#include "proxy/shared.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

class ListingSurroundings final : public Surroundings {
 public:
  ListingSurroundings(std::shared_ptr<const Snapshot> snapshot, size_t listener, Cluster& cluster)
      : snapshot_(std::move(snapshot)), listener_(listener), cluster_(cluster) {}

  Clock::time_point now() const override { return Clock::now(); }
  std::optional<std::string> topic_name(std::string_view id) override { return cluster_.topics.name_of(id); }
  void learn_topic(std::string_view id, std::string_view name) override { cluster_.topics.learn(id, name); }
  std::optional<Address> address_of(int32_t broker) override {
    return cluster_.address_for(snapshot_->config->listeners[listener_], broker);
  }

  std::shared_ptr<const TopicList> topic_list(Clock::time_point /*since*/) override { unexpected(); }
  TopicLedger& ledger() override { unexpected(); }
  bool is_broker_address(std::string_view /*text*/) override { unexpected(); }
  std::string local_host() override { unexpected(); }
  void refused(const ApiSchema& /*api*/, std::string_view /*name*/, const Refusal& /*refusal*/) override {
    unexpected();
  }
  void topic_changed(const ApiSchema& /*api*/, const Topic& /*topic*/) override { unexpected(); }

 private:
  [[noreturn]] static void unexpected() {
    throw std::logic_error("a listing's rules asked about its connection");
  }

  std::shared_ptr<const Snapshot> snapshot_;
  size_t listener_;
  Cluster& cluster_;
};

}  // namespace

std::unique_ptr<Surroundings> detached_surroundings(std::shared_ptr<const Snapshot> snapshot, size_t listener,
                                                    Cluster& cluster) {
  return std::make_unique<ListingSurroundings>(std::move(snapshot), listener, cluster);
}

void DetachedListing::run() noexcept {
  try {
    const Answers answers;
    Context context{session, *surroundings, exchange, answers};
    Reader reader(bytes);
    Value response =
        decode(reader, exchange.dialect.api->response, exchange.broker_dialect, response_filter(context));
    if (!reader.ok()) throw std::runtime_error(reader.fault());
    map_response(context, response);
    bytes.clear();
    write_response(bytes, exchange.dialect, exchange.correlation_id, response);
  } catch (const std::exception& error) {
    fault = error.what();
  }
}

}  // namespace tenantry
