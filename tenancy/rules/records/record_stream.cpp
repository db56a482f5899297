#include "tenancy/rules/records/record_stream.h"

#include <algorithm>
#include <limits>

#include "protocol/frame.h"
#include "tenancy/name_syntax.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

/// Far above any tag that Kafka uses. One takes a byte and the other two, so together they fill any gap.
constexpr size_t short_padding_tag = 127;
constexpr size_t long_padding_tag = 128;
constexpr size_t least_padding = 2;

/// Names a tagged field of `total` bytes in all, and returns how many zeros must follow.
size_t start_padding(Writer& writer, size_t total) {
  for (const size_t tag : {short_padding_tag, long_padding_tag}) {
    const size_t rest = total - varint_size(tag);
    for (size_t length_size = 1; length_size <= std::min<size_t>(rest, 5); ++length_size) {
      if (varint_size(rest - length_size) != length_size) continue;
      writer.varint(tag);
      writer.varint(rest - length_size);
      return rest - length_size;
    }
  }
  return 0;
}

void add_zeros(Output& output, size_t size) {
  static const auto zeros = std::make_shared<const std::string>(size_t{64} << 10U, '\0');
  for (; size > 0; size -= std::min(size, zeros->size()))
    output.borrow(std::string_view(*zeros).substr(0, size), zeros);
}

const Field* first_array(const Field& structure) {
  return &*std::ranges::find(structure.children(), true, &Field::is_array);
}

size_t index_in(const Field& structure, const Field& child) {
  return child.id() - structure.child_rows.first;
}

}  // namespace

RecordStream::RecordStream(Dialect dialect, const Field& message, size_t size, std::string_view header)
    : dialect_(dialect),
      message_(message),
      topics_(first_array(message)),
      partitions_(first_array(*topics_)),
      records_index_(index_in(*partitions_, *partitions_->find("Records"))),
      has_text_(partitions_->find("ErrorMessage") != nullptr),
      left_(size),
      holding_(size <= small_frame) {
  constexpr size_t room_for_names = 256;
  held_.reserve(header.size() + room_for_names);
  held_.append(frame_length_size, '\0').append(header);
}

void RecordStream::hold(Output::Owner room) {
  room_ = std::move(room);
  holding_ = true;
  // Pages cost nothing until they are written, and growing would copy the frame.
  held_.reserve(held_.size() + left_ + std::min(left_, topics_left_ * max_topic_length));
}

RecordStream::Status RecordStream::feed(Context& context, std::string_view& input, Output& output) {
  constexpr size_t pieces_per_turn = 4096;
  for (size_t pieces = 0; step_ != Step::done; ++pieces) {
    if (pieces == pieces_per_turn && !trusts_sender()) return Status::paused;
    // A request with one topic has an exact length and no hints to lose, so even a small one need not be
    // held.
    const bool exact = topics_left_ == 0 && !trusts_sender() && !has_several_topics();
    if (opened_ && !declared_ && (!holding_ || exact) && !try_declaring(context, output) && !holding_) {
      return Status::needs_room;
    }
    if (step_ == Step::records) {
      move_records(input, output);
      if (step_ == Step::records) return Status::starved;
    } else if (const Status status = advance(context, input, output); status != Status::done) {
      return status;
    }
  }
  release(output);
  return Status::done;
}

/// Rewrites one piece, all or nothing.
RecordStream::Status RecordStream::advance(Context& context, std::string_view& input, Output& output) {
  std::string& bytes = sink(output);
  const size_t start = bytes.size();
  Reader reader(input, left_);
  Writer writer(bytes);
  read_piece(context, reader, writer);

  // Found now, or the frame's last byte would go out before the fault showed.
  const size_t written = bytes.size() - start;
  const size_t promised = written + (dropping_ ? 0 : run_left_);
  if (!context.must_rerun() && more_is_due() &&
      (reader.left() == run_left_ || (declared_ && promised == owed_))) {
    reader.fail("it ends before its last field");
  }
  if (declared_ && promised > owed_) reader.fail("it outgrew the length that was sent ahead");
  if (!reader.ok() || context.must_rerun()) {
    bytes.resize(start);
    if (reader.ok()) return Status::asking;
    // Only records are long. Waiting for the end of any other piece would hold memory outside the budget.
    const size_t longest_piece = trusts_sender() ? size_t{16} << 20U : size_t{512} << 10U;
    if (reader.starved() && input.size() <= longest_piece) return Status::starved;
    fault_ = reader.starved() ? "the fields between its records are too long" : reader.fault();
    return Status::failed;
  }
  if (declared_) owed_ -= written;
  input.remove_prefix(reader.position());
  left_ -= reader.position();
  return Status::done;
}

bool RecordStream::more_is_due() const {
  if (step_ == Step::done || opaque_) return false;
  const size_t begun = step_ == Step::records || step_ == Step::partition_end ? 1 : 0;
  return dialect_.flexible || topics_left_ > 0 || partitions_left_ > begun;
}

void RecordStream::read_piece(Context& context, Reader& reader, Writer& writer) {
  const size_t start = writer.position();
  switch (step_) {
    case Step::head: {
      // The count is read first, on a copy, so that the head is rewritten only once it is all here.
      Reader ahead = reader;
      skip_fields(ahead, message_.children().first(index_in(message_, *topics_)), dialect_);
      topics_left_ = ahead.count(dialect_.flexible);
      if (ahead.ok()) rewrite_head(context, reader, writer);
      if (reader.ok()) reader = ahead;
      if (reader.ok()) step_ = topics_left_ > 0 ? Step::topic : Step::tail;
      return;
    }
    case Step::topic: return read_topic(context, reader, writer);
    case Step::partition: return read_partition(context, reader, writer);
    case Step::partition_end:
      copy_fields(reader, writer, partitions_->children().subspan(records_index_ + 1), dialect_);
      copy_tags(reader, writer, *partitions_);
      if (dropping_) writer.truncate(start);
      if (reader.ok()) step_ = --partitions_left_ > 0 ? Step::partition : Step::topic_end;
      return;
    case Step::topic_end:
      copy_tags(reader, writer, *topics_);
      if (abandoned()) writer.truncate(start);
      if (reader.ok()) step_ = topics_left_ > 0 ? Step::topic : Step::tail;
      return;
    case Step::tail: return read_tail(context, reader, writer);
    case Step::records:
    case Step::done: return;
  }
}

void RecordStream::read_topic(Context& context, Reader& reader, Writer& writer) {
  Reader ahead = reader;
  skip_fields(ahead, topics_->children().first(index_in(*topics_, *partitions_)), dialect_);
  const size_t count_start = ahead.position();
  const size_t partitions = ahead.count(dialect_.flexible);
  std::string name;
  Writer name_writer(name);
  const bool kept = ahead.ok() && rewrite_topic(context, reader, name_writer);
  if (reader.ok()) reader = ahead;
  if (!reader.ok() || context.must_rerun()) return;

  if (kept && !opened_) {
    open_topics(writer, topics_left_);
    if (topics_left_ > 1) placeholder_ = name;
  }
  if (kept) {
    writer.raw(name);
    writer.raw(reader.since(count_start));
  } else if (opened_) {
    // The count has gone out, so an entry that asks for nothing takes the refused one's place.
    writer.raw(placeholder_);
    writer.count(0, dialect_.flexible);
  }
  --topics_left_;
  partitions_left_ = partitions;
  dropping_ = !kept;
  step_ = partitions > 0 ? Step::partition : Step::topic_end;
  // Without tagged fields nothing follows the last topic, and a broker's partitions hold no name.
  if (topics_left_ == 0 && !dialect_.flexible && trusts_sender()) {
    opaque_ = true;
    run_left_ = reader.left();
    step_ = Step::records;
    meter(context, static_cast<int64_t>(run_left_));
  }
}

void RecordStream::read_partition(Context& context, Reader& reader, Writer& writer) {
  const size_t start = writer.position();
  auto index = Reader(reader).number<int32_t>();
  copy_with_text(context, reader, writer, partitions_->children().first(records_index_));
  const size_t length_start = reader.position();
  const int64_t records_size = reader.length(dialect_.flexible);
  int64_t length = records_size;
  if (!reader.ok()) return;
  writer.raw(reader.since(length_start));
  if (dropping_) {
    writer.truncate(start);
    refused_partition(context, reader, index);
  } else if (!trusts_sender() && length >= static_cast<int64_t>(BatchHeader::size)) {
    const std::string_view first_bytes = reader.take(BatchHeader::size);
    std::optional<BatchHeader> header = BatchHeader::at_start_of(first_bytes);
    if (header) rewrite_batch(context, reader, index, length, *header);
    if (!reader.ok() || context.must_rerun()) return;
    writer.patch(start, index);
    writer.raw(header ? header->bytes() : first_bytes);
    length -= std::ssize(first_bytes);
  }
  run_left_ = static_cast<size_t>(std::max<int64_t>(length, 0));
  step_ = Step::records;
  if (!dropping_) meter(context, records_size);
}

void RecordStream::meter(const Context& context, int64_t bytes) const {
  if (TopicMeter* topics = context.session.topic_meter; topics != nullptr && bytes > 0)
    topics->add(metered_topic_,
                trusts_sender() ? TopicBytes{.fetched = bytes} : TopicBytes{.produced = bytes});
}

void RecordStream::read_tail(Context& context, Reader& reader, Writer& writer) {
  const size_t first = index_in(message_, *topics_) + 1;
  Value tail = decode_from(reader, message_, first, dialect_);
  if (reader.ok() && reader.left() > 0) reader.fail("there are bytes after the end of the message");
  if (!reader.ok()) return;
  if (!opened_ && !dropping_) open_topics(writer, 0);
  rewrite_tail(context, tail);

  const size_t start = writer.position();
  const auto fits = [&] {
    writer.truncate(start);
    encode_from(writer, tail, first, dialect_);
    const size_t size = writer.position() - start;
    return !declared_ || size == owed_ || (dialect_.flexible && size + least_padding <= owed_);
  };
  if (!fits()) {
    shorten_tail(tail);
    if (!fits()) return reader.fail("it does not fit the length that was sent ahead");
  }
  if (const size_t size = writer.position() - start; declared_ && size < owed_) {
    writer.truncate(start);
    encode_from(writer, tail, first, dialect_, 1);
    padding_ = start_padding(writer, owed_ - size);
  }
  step_ = Step::done;
}

void RecordStream::copy_with_text(Context& context, Reader& reader, Writer& writer,
                                  std::span<const Field> fields) const {
  if (!has_text_) return copy_fields(reader, writer, fields, dialect_);
  for (const Field& field : fields) {
    if (field.type != Type::string) {
      copy_fields(reader, writer, {&field, 1}, dialect_);
    } else if (const std::optional<std::string_view> text = reader.nullable_string(dialect_.flexible)) {
      const std::string shown = scrub(context, *text);
      writer.string(std::string_view(shown).substr(0, holding_ ? shown.size() : text->size()),
                    dialect_.flexible);
    } else {
      writer.string(std::nullopt, dialect_.flexible);
    }
  }
}

void RecordStream::copy_tags(Reader& reader, Writer& writer, const Field& structure) const {
  Reader again = reader;
  const size_t start = reader.position();
  const bool all_known = skip_tags(reader, structure, dialect_);
  if (!reader.ok()) return;
  if (all_known) return writer.raw(reader.since(start));
  const size_t end = structure.children().size();
  const Value known = decode_from(again, structure, end, dialect_);
  if (!again.ok()) return reader.fail(again.fault());
  encode_from(writer, known, end, dialect_);
}

void RecordStream::open_topics(Writer& writer, size_t count) {
  writer.count(count + added_count_, dialect_.flexible);
  writer.raw(added_topics_);
  opened_ = true;
}

bool RecordStream::try_declaring(const Context& context, Output& output) {
  const std::optional<Growth> growth = topics_left_ == 0 ? Growth{0, true} : growth_of(context, topics_left_);
  const bool exact = growth && growth->exact && !has_text_;
  if (!growth || (!exact && !dialect_.flexible)) return false;
  const int64_t owed = static_cast<int64_t>(left_ + (exact ? 0 : least_padding)) + growth->bytes;
  const int64_t length = std::ssize(held_) - static_cast<int64_t>(frame_length_size) + owed;
  if (owed < (more_is_due() ? 1 : 0) || length > std::numeric_limits<int32_t>::max()) return false;
  owed_ = static_cast<size_t>(owed);
  Writer(held_).patch(0, static_cast<int32_t>(length));
  output.bytes() += held_;
  declared_ = true;
  return true;
}

void RecordStream::move_records(std::string_view& input, Output& output) {
  const std::string_view run = input.substr(0, run_left_);
  input.remove_prefix(run.size());
  if (!dropping_ && declared_) output.borrow(run);
  if (!dropping_ && !declared_) held_ += run;
  passed(run.size());
}

void RecordStream::passed(size_t size) {
  if (declared_ && !dropping_) owed_ -= size;
  left_ -= size;
  run_left_ -= size;
  if (run_left_ == 0) step_ = opaque_ ? Step::tail : Step::partition_end;
}

void RecordStream::release(Output& output) {
  if (declared_) return add_zeros(output, padding_);
  if (abandoned()) return;
  Writer(held_).patch(0, static_cast<int32_t>(held_.size() - frame_length_size));
  if (!room_) {
    output.bytes() += held_;
    return;
  }
  const auto frame =
      std::make_shared<std::pair<std::string, Output::Owner>>(std::move(held_), std::move(room_));
  output.borrow(frame->first, frame);
}

}  // namespace tenantry
