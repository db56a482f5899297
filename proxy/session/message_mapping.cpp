#include "proxy/session/message_mapping.h"

#include <algorithm>

#include "base/process.h"
#include "proxy/session/frame_room.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {

MappedRequest map_and_encode(Context& context, const RequestHeader& header, Value& request,
                             std::string& to_broker) {
  MappedRequest mapped;
  Exchange& exchange = context.exchange;
  std::optional<Value> response = map_request(context, request);
  if (context.must_rerun()) return mapped;
  if (response) {
    add_throttle_time(*response, std::max(context.throttle_ms, exchange.throttle_ms));
    write_response(mapped.own_reply, exchange.dialect, header.correlation_id, *response);
    return mapped;
  }
  mapped.sent.reserve(context.internal_requests.size() + 1);
  for (InternalRequest& internal : context.internal_requests) {
    write_request(to_broker, internal.exchange.dialect, header.correlation_id, header.client_id,
                  internal.request);
    mapped.sent.push_back(std::move(internal.exchange));
  }
  write_request(to_broker, exchange.broker_dialect, header.correlation_id, header.client_id, request);
  mapped.sent.push_back(std::move(exchange));
  return mapped;
}

std::shared_ptr<LargeMessage> LargeMessage::begin(SessionHost& host, size_t size, Peer from) {
  std::optional<Reservation> room = frame_length_size + size > small_frame
                                        ? reserve_frame(host, size, from == Peer::client)
                                        : host.account().reserve(&HomeAccount::frames);
  if (!room) return nullptr;
  // NOLINTNEXTLINE(modernize-make-shared): an aggregate that cannot be moved
  std::shared_ptr<LargeMessage> large(new LargeMessage{size, std::move(*room)});
  // Pages cost nothing until they are written.
  large->bytes.reserve(size);
  return large;
}

bool LargeMessage::collect(std::string_view& input) {
  const std::string_view part = input.substr(0, bytes_due());
  bytes += part;
  input.remove_prefix(part.size());
  return bytes_due() == 0;
}

/// Mapping a request takes far more than its bytes when its names are short or refused.
std::optional<Reservation> LargeMessage::reserve_working_room(SessionHost& host) const {
  const Budget budget = decoded_budget(host.limits());
  Reservation working_room = host.account().reserve(&HomeAccount::decoded);
  const size_t wanted = std::clamp(128 * size, size_t{4} << 20U, static_cast<size_t>(budget.total / 4));
  if (!working_room.try_resize(wanted, budget)) return std::nullopt;
  return working_room;
}

/// What is large is freed here too, and not on the worker.
template <typename Map>
void LargeMessage::run(Map map) noexcept {
  try {
    Context context{*loan->session, *loan->environment, loan->exchange,
                    loan->answers,  loan->throttle_ms,  loan->fetch_bytes};
    std::string mapped = map(context);
    lookup = std::move(context.lookup);
    if (!lookup) {
      bytes.swap(mapped);
      room.resize(bytes.size() + request.own_reply.size());
      loan->exchange.names = {};
      loan->exchange.names.shrink_to_fit();
      loan->exchange.refused = {};
      loan->exchange.refused.shrink_to_fit();
    }
  } catch (...) {
    fault = std::current_exception();
  }
  // Each thread's arena would otherwise stay as large as the largest message that it has decoded.
  constexpr size_t worth_trimming = size_t{1} << 20U;
  if (size >= worth_trimming) return_free_pages();
  is_mapped = true;
}

void LargeMessage::map_request() noexcept {
  run([this](Context& context) {
    context.memory_left = loan->working_room.size();
    Reader reader(bytes);
    const RequestHeader header = read_request_header(reader);
    const Dialect dialect = context.exchange.dialect;
    Value decoded = decode(reader, dialect.api->request, dialect, {.max_values = max_request_values});
    if (!reader.ok()) throw MalformedMessage(reader.fault());
    std::string to_broker;
    request = map_and_encode(context, header, decoded, to_broker);
    return to_broker;
  });
}

void LargeMessage::map_reply() noexcept {
  run([this](Context& context) {
    Reader reader(bytes);
    read_response_header(reader, context.exchange.broker_dialect);
    return map_large_response(context, reader.take(reader.left()));
  });
}

}  // namespace tenantry
