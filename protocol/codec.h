// Reads and writes any message by its table. Unknown tagged fields are dropped, since they could hold a name.
#pragma once

#include <functional>
#include <limits>
#include <span>

#include "protocol/value.h"
#include "protocol/wire.h"

namespace tenantry {

/// A reader's fault once `DecodeOptions::max_values` is spent.
inline constexpr std::string_view too_many_values = "it has too many entries";

struct DecodeOptions {
  /// A decoded value takes 48 bytes or more however few it had on the wire, so a peer's must be counted.
  size_t max_values = std::numeric_limits<size_t>::max();
  /// An array element whose string `filter` is not kept is skipped, not decoded: a listing of a whole
  /// cluster then costs memory only for what the caller may see.
  const Field* filter = nullptr;
  std::function<bool(std::string_view)> keep;
};

/// Check `reader.ok()` before using the result. Bytes after the message are left unread.
Value decode(Reader& reader, const Field& message, Dialect dialect, const DecodeOptions& options = {});
void encode(Writer& writer, const Value& message, Dialect dialect);

/// The end of a struct: its fields from `first` on, and its tagged fields. The others stay at their defaults.
Value decode_from(Reader& reader, const Field& structure, size_t first, Dialect dialect);
/// The caller appends `more_tags` tagged fields of its own.
void encode_from(Writer& writer, const Value& structure, size_t first, Dialect dialect, size_t more_tags = 0);

/// Passes over the untagged ones of `fields`. False if they held an unknown tagged field.
bool skip_fields(Reader& reader, std::span<const Field> fields, Dialect dialect);
/// Passes over the tagged fields of a struct. False if one was unknown.
bool skip_tags(Reader& reader, const Field& structure, Dialect dialect);
/// Copies the untagged ones of `fields`, less any unknown tagged fields within them.
void copy_fields(Reader& reader, Writer& writer, std::span<const Field> fields, Dialect dialect);

}  // namespace tenantry
