// Inputs whose parts are Kafka messages, and a mutator that knows their fields.
#pragma once

#include <optional>

#include "tests/fuzz/fuzzer.h"
#include "tests/unit/support/samples.h"

namespace tenantry::fuzz {

/// A part holds a byte that says who sends it, an API key, a version, and the message with no header.
struct Message {
  /// Nothing for a part that names no API or version of the tables.
  static std::optional<Message> from(std::string_view part);

  /// Nothing unless the body is exactly one message.
  std::optional<Value> decoded() const;
  std::string frame() const;

  Peer sender;
  Dialect dialect;
  std::string_view body;
};

std::string part_of(const Value& message, Dialect dialect);

/// The input's first byte chooses the client's policy, and how the bytes arrive.
struct Setting {
  explicit Setting(unsigned choice);

  void deliver(Talk& talk, Peer from, std::string_view frame) const;

  std::shared_ptr<const Policy> policy;
  size_t piece_size;
  bool splicing;
};

/// The sample with records too long to be held; nothing if it has no records.
std::optional<Value> with_large_records(Value message);

/// The Produce sample with idempotent and transactional batches, to a topic at home under each spelling and
/// to a shared one. Nothing for other APIs.
std::vector<Value> with_batches(const Sample& sample);

/// Changes one field of one message, or leaves the change to libFuzzer.
size_t mutate_script(uint8_t* bytes, size_t size, size_t capacity, unsigned seed);

}  // namespace tenantry::fuzz
