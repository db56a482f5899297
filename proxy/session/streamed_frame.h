// A Produce request or a fetch reply on its way through a `RecordStream`.
#pragma once

#include <memory>
#include <optional>

#include "proxy/session/frame_room.h"
#include "proxy/session/step.h"
#include "tenancy/rules/records/record_stream.h"

namespace tenantry {

struct StreamedFrame {
  /// Nothing once the frame has ended well.
  std::optional<Step> feed(Peer from, SessionHost& host, Context& context, std::string_view& input,
                           Output& output) {
    while (true) {
      switch (stream->feed(context, input, output)) {
        case RecordStream::Status::done: return std::nullopt;
        case RecordStream::Status::starved: return step::NeedBytes{};
        case RecordStream::Status::paused: return step::Yield{};
        case RecordStream::Status::asking: return std::move(*context.lookup);
        case RecordStream::Status::failed:
          return step::malformed(from, context.exchange.dialect, stream->fault());
        case RecordStream::Status::needs_room:
          if (stream->frame_left() > small_frame) {
            std::optional<Reservation> reserved = reserve_frame(host, stream->frame_left(), false);
            if (!reserved) return step::NeedRoom{};
            room = std::make_shared<Reservation>(std::move(*reserved));
          }
          stream->hold(room);
      }
    }
  }

  std::unique_ptr<RecordStream> stream;  // null between frames
  Output::Owner room{};                  // if the stream has to hold the frame
};

}  // namespace tenantry
