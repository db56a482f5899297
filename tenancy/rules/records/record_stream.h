// Rewrites a message around its record bytes as it arrives, without decoding or holding them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/codec.h"
#include "protocol/output.h"
#include "tenancy/rules/context.h"

namespace tenantry {

/// Produce requests and Fetch and ShareFetch replies share one shape: a head, topics that hold partitions
/// that hold records, and a tail.
///
/// A frame's length goes out first. Where the rewritten length, or an upper bound that a tagged field can
/// pad up to, is known at the first topic, the frame streams. Otherwise it is held until it ends.
class RecordStream {
 public:
  enum class Status : uint8_t {
    starved,     // all that can be used of the input has been
    needs_room,  // call `hold`, then feed again
    paused,      // let other connections have a turn, then feed again
    asking,      // fetch `context.lookup`, then feed again
    failed,
    done,
  };

  /// Frames up to this size are always held, and need no room granted: one copy costs less than padding.
  static constexpr size_t small_frame = size_t{16} << 10U;

  /// `size` is what is left of the frame after its header, whose rewritten form is in `header`.
  RecordStream(Dialect dialect, const Field& message, size_t size, std::string_view header);
  virtual ~RecordStream() = default;

  /// Consumes the front of `input`. What is added to `output` may borrow from it.
  Status feed(Context& context, std::string_view& input, Output& output);
  /// `room` is released once the held frame has been written.
  void hold(Output::Owner room);

  /// Roughly the memory that it has made its exchange keep.
  virtual size_t kept_bytes() const { return 0; }
  size_t frame_left() const { return left_; }
  /// How many bytes, from the next one on, may be moved to the other side without being fed.
  size_t passable() const { return step_ == Step::records && declared_ && !dropping_ ? run_left_ : 0; }
  void passed(size_t size);
  /// Whether the other side has seen, or will see, any of this frame.
  bool forwarded() const { return declared_ || (step_ == Step::done && !abandoned()); }
  const char* fault() const { return fault_; }

 protected:
  /// How much longer than their originals the names of the topics still to come may be, in all.
  struct Growth {
    int64_t bytes;
    bool exact;
  };

  /// These read one piece, and must change nothing unless the reader is still ok.
  virtual void rewrite_head(Context& context, Reader& reader, Writer& writer) = 0;
  /// Writes the topic's name or id for the other side, or returns false to refuse the topic.
  virtual bool rewrite_topic(Context& context, Reader& reader, Writer& writer) = 0;
  /// Sees the header of a partition's first batch, unless the sender is trusted, and may change it and the
  /// index.
  virtual void rewrite_batch(Context& /*context*/, Reader& /*reader*/, int32_t& /*index*/,
                             int64_t /*records_size*/, BatchHeader& /*header*/) {}
  virtual void refused_partition(Context& /*context*/, Reader& /*reader*/, int32_t /*index*/) {}
  virtual void rewrite_tail(Context& /*context*/, Value& /*tail*/) {}
  /// Drops what the message can do without, when the tail does not fit.
  virtual void shorten_tail(Value& /*tail*/) {}
  virtual std::optional<Growth> growth_of(const Context& context, size_t topics) const = 0;
  /// Whether the rest of the last topic may pass unread.
  virtual bool trusts_sender() const = 0;

  /// The records that follow count as this topic's.
  void meter_as(const Context& context, const Topic& topic) {
    if (context.session.topic_meter != nullptr) metered_topic_ = topic.cluster_name.text();
  }
  bool has_several_topics() const { return topics_left_ > 1 || !placeholder_.empty(); }
  size_t placeholder_size() const { return placeholder_.size(); }

  Dialect dialect_;
  /// Encoded entries to put ahead of the sender's topics.
  std::string added_topics_;
  size_t added_count_ = 0;

 private:
  enum class Step : uint8_t { head, topic, partition, records, partition_end, topic_end, tail, done };

  bool abandoned() const { return !opened_ && dropping_; }
  std::string& sink(Output& output) { return declared_ ? output.bytes() : held_; }
  Status advance(Context& context, std::string_view& input, Output& output);
  bool more_is_due() const;
  void read_piece(Context& context, Reader& reader, Writer& writer);
  void read_topic(Context& context, Reader& reader, Writer& writer);
  void read_partition(Context& context, Reader& reader, Writer& writer);
  void meter(const Context& context, int64_t bytes) const;
  void read_tail(Context& context, Reader& reader, Writer& writer);
  void copy_with_text(Context& context, Reader& reader, Writer& writer, std::span<const Field> fields) const;
  void copy_tags(Reader& reader, Writer& writer, const Field& structure) const;
  void open_topics(Writer& writer, size_t count);
  bool try_declaring(const Context& context, Output& output);
  void move_records(std::string_view& input, Output& output);
  void release(Output& output);

  const Field& message_;
  const Field* topics_;
  const Field* partitions_;
  size_t records_index_;  // among a partition's fields
  bool has_text_;

  Step step_ = Step::head;
  size_t left_;
  size_t topics_left_ = 0;
  size_t partitions_left_ = 0;
  size_t run_left_ = 0;
  bool opened_ = false;    // the topics' count has been written
  bool dropping_ = false;  // the current topic is refused
  bool opaque_ = false;    // the current run goes to the end of the frame
  bool holding_;
  bool declared_ = false;
  size_t owed_ = 0;  // of the declared length
  size_t padding_ = 0;
  std::string placeholder_;  // an accepted topic's name or id
  std::string metered_topic_;
  std::string held_;
  Output::Owner room_;
  const char* fault_ = nullptr;
};

struct ProduceOutcome {
  bool wants_reply = true;             // false for acks=0
  std::vector<std::string> topic_ids;  // the first of those accepted
  bool keeps_producer_ids = true;      // of every topic
};

/// `outcome` must outlive the stream.
std::unique_ptr<RecordStream> make_produce_stream(Dialect dialect, size_t size, std::string_view header,
                                                  ProduceOutcome& outcome);
std::unique_ptr<RecordStream> make_fetch_stream(Dialect dialect, size_t size, std::string_view header);

}  // namespace tenantry
