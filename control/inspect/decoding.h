// Shows a peek's keys and values as JSON, by the schemas whose ids they start with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemas/reach.h"

namespace tenantry {

inline constexpr std::chrono::seconds decoding_time{5};

struct Decoding {
  std::string_view bytes;
  bool was_cut = false;
  // The result. With no id, the bytes do not start with one, and the other two are empty.
  std::optional<int64_t> schema_id{};
  std::string json{};
  std::string error{};
};

/// Uses only the schemas that `may_read` leads to: anybody can write any id into a record. Blocks for
/// `decoding_time` at most. What goes wrong is each one's `error`.
void decode_all(std::vector<Decoding>& parts, schemas::Registry& registry,
                const schemas::Reach::MayRead& may_read);

}  // namespace tenantry
