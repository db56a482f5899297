// What the two directions of a conversation share.
#include "proxy/conversation.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace tenantry {
namespace {

/// A frame up to this size is held without asking the budget.
constexpr size_t unbudgeted_frame = size_t{64} << 10U;

}  // namespace

Step Conversation::feed(Peer from, std::string_view& input, Outputs outputs) {
  const bool counts = from == Peer::client && reception_.session() != nullptr;
  Step next = from == Peer::client ? on_request(input, outputs) : on_reply(input, outputs.to_client);
  if (std::holds_alternative<step::Again>(next)) {
    if (counts) host_.count_request(from_client_.streamed_size);
    side(from) = {};
  }
  return next;
}

void Conversation::answer(Peer from, const Ask& ask, std::shared_ptr<const TopicList> topics) {
  Answers& answers = side(from).answers;
  answers.topic_ids.insert(ask.topic_ids.begin(), ask.topic_ids.end());
  if (ask.topic_list) answers.topic_list = std::move(topics);
}

bool Conversation::broker_may_linger() const {
  return std::ranges::any_of(pending_, [](const Pending& pending) {
    return pending.exchange && pending.exchange->dialect.key() != Api::produce;
  });
}

Context Conversation::context_for(Peer from, Exchange& exchange) {
  Context context{*reception_.session(), host_, exchange, side(from).answers};
  const Api api = exchange.dialect.key();
  if (throttled_until_ > host_.now() &&
      (api == Api::produce || api == Api::fetch || api == Api::share_fetch)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(throttled_until_ - host_.now());
    context.throttle_ms =
        static_cast<int32_t>(std::min<int64_t>(left.count(), std::numeric_limits<int32_t>::max()));
  }
  return context;
}

void Conversation::charge(Action action, size_t bytes) {
  const Clock::duration wait = host_.charge(reception_.session()->caller.home(), action, bytes);
  if (wait > Clock::duration::zero()) throttled_until_ = std::max(throttled_until_, host_.now() + wait);
}

/// Any message but a plain Produce, or its plain reply, may give a topic a second spelling.
void Conversation::forget_verdicts() {
  known_writes_.forget();
  if (producing_) producing_->verdicts_hold = false;
}

/// Shared by a thread's connections, so that an idle one keeps none.
std::list<Conversation::Pending>& Conversation::spare_pending() {
  thread_local std::list<Pending> spare;
  return spare;
}

/// With no dialect, the fault is in the header that would have given it.
step::Close Conversation::malformed(Peer from, std::optional<Dialect> dialect, std::string_view fault) {
  const std::string what =
      dialect ? fmt::format("{} v{}", dialect->api->name, dialect->version) : "request header";
  return {fmt::format("{} {} is malformed: {}", from == Peer::client ? "its" : "the broker's reply to", what,
                      fault)};
}

/// Nothing once the whole frame is at hand.
std::optional<Step> Conversation::await_frame(Peer from, std::string_view input, size_t size) {
  const size_t total = frame_length_size + size;
  if (input.size() >= total) return std::nullopt;
  Output::Owner& room = side(from).room;
  if (total > unbudgeted_frame && reception_.session() != nullptr && !room) {
    room = host_.reserve(size);
    if (!room) return step::NeedRoom{};
  }
  return step::NeedBytes{total};
}

/// Nothing once the stream has ended well.
std::optional<Step> Conversation::run_stream(Peer from, Exchange& exchange, std::string_view& input,
                                             Output& output) {
  Side& source = side(from);
  Context context = context_for(from, exchange);
  while (true) {
    switch (source.stream->feed(context, input, output)) {
      case RecordStream::Status::done: return std::nullopt;
      case RecordStream::Status::starved: return step::NeedBytes{};
      case RecordStream::Status::asking: return std::move(context.ask);
      case RecordStream::Status::failed: return malformed(from, exchange.dialect, source.stream->fault());
      case RecordStream::Status::needs_room:
        if (source.stream->frame_left() > unbudgeted_frame) {
          source.room = host_.reserve(source.stream->frame_left());
          if (!source.room) return step::NeedRoom{};
        }
        source.stream->hold(source.room);
    }
  }
}

}  // namespace tenantry
