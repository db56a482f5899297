#include "cluster/connection/broker_client.h"

#include "protocol/frame.h"

namespace tenantry {
namespace {

/// Above what librdkafka takes.
constexpr size_t forwarded_reply_limit = size_t{128} << 20U;

bool only_reads(std::string_view frame) {
  Reader reader(frame);
  reader.take(frame_length_size);
  const auto api = static_cast<Api>(reader.number<int16_t>());
  return reader.ok() &&
         (api == Api::fetch || api == Api::list_offsets || api == Api::metadata ||
          api == Api::find_coordinator || api == Api::offset_fetch || api == Api::api_versions);
}

}  // namespace

BrokerClient::BrokerClient(std::shared_ptr<const Upstream> upstream, HostPort address, Abandoned abandoned,
                           bool patient)
    : upstream_(std::move(upstream)),
      address_(std::move(address)),
      abandoned_(std::move(abandoned)),
      patient_(patient) {
  versions_ = run({}).versions;
}

BrokerReply BrokerClient::run(BrokerRequest request) {
  request.patient = patient_;
  return run_call({upstream_, pool_, {address_}, std::move(request)}, abandoned_);
}

Value BrokerClient::call(Api api, const Value& request, int16_t at_most) {
  return *run({.api = api, .body = request, .at_most = at_most}).body;
}

std::string BrokerClient::forward(std::string_view frame) {
  BrokerRequest request{.frame = std::string(frame),
                        .repeatable = only_reads(frame),
                        .reply_limit = forwarded_reply_limit,
                        .time_limit = std::chrono::hours(24)};
  return run(std::move(request)).frame;
}

}  // namespace tenantry
