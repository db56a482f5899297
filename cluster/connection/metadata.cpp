#include "cluster/connection/metadata.h"

#include <fmt/core.h>

#include "protocol/codec.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

constexpr size_t most_brokers = 1000;
constexpr int64_t most_topics = 400'000;

void check_metadata(const Value& reply) {
  if (const ErrorCode error = reply["ErrorCode"].error(); error != ErrorCode::none)
    throw std::runtime_error("it answers Metadata with " + name_of(error));
  const size_t brokers = reply["Brokers"].items().size();
  // Until it has heard from the controller, a broker would pass for an empty cluster.
  if (brokers == 0) throw std::runtime_error("it knows no brokers yet");
  if (brokers > most_brokers)
    throw std::runtime_error(fmt::format("it names {} brokers, and the limit is {}", brokers, most_brokers));
}

}  // namespace

Value metadata_request(bool all_topics) {
  Value request = new_request(Api::metadata);
  request["AllowAutoTopicCreation"].set(int64_t{0});
  if (all_topics) request["Topics"].set_null();
  return request;
}

BrokerRequest metadata_call(Value request) {
  const bool for_all = request["Topics"].is_null();
  const bool for_none = !for_all && request["Topics"].items().empty();
  return {.api = Api::metadata,
          .body = std::move(request),
          .skips_topics = for_all,
          .reply_limit = for_none ? login_reply_limit : own_reply_limit,
          .check = check_metadata};
}

void for_each_topic(const BrokerReply& listing, const std::function<void(const Value&)>& visit) {
  const Dialect dialect = listing.dialect.value();
  const Field& message = dialect.api->response;
  const Field& topics = *message.find("Topics");
  Reader reader(listing.frame);
  read_response_header(reader, dialect);
  skip_fields(reader, message.children().first(topics.id() - message.child_rows.first), dialect);
  const int64_t count = reader.length(dialect.flexible);
  if (count > most_topics)
    throw std::runtime_error(fmt::format("Kafka lists {} topics, and the limit is {}", count, most_topics));
  for (int64_t index = 0; index < count; ++index) {
    const Value topic = decode(reader, topics, dialect, {.max_values = own_reply_values});
    if (!reader.ok())
      throw std::runtime_error(fmt::format("Kafka's Metadata reply is malformed: {}", reader.fault()));
    visit(topic);
  }
}

HostPort address_in(const Value& broker) {
  constexpr size_t longest_host = 255;
  return {std::string(broker["Host"].text().substr(0, longest_host)),
          static_cast<uint16_t>(broker["Port"].number())};
}

}  // namespace tenantry
