#include "control/inspect/peek_selection.h"

#include <algorithm>

namespace tenantry {
namespace {

constexpr size_t max_total_bytes = size_t{4} << 20U;
/// Even an empty one takes hundreds of bytes as JSON.
constexpr size_t max_total_headers = 32'768;

size_t size_of(const PeekedMessage& message) {
  const auto size = [](const std::optional<std::string>& bytes) { return bytes ? bytes->size() : 0; };
  size_t total = size(message.key) + size(message.value);
  for (const auto& [name, value] : message.headers) total += name.size() + size(value);
  return total;
}

}  // namespace

void PeekSelection::add(PeekedMessage message) {
  const size_t size = size_of(message);
  const int64_t offset = message.offset;
  auto& messages = partitions_[message.partition];
  if (messages.contains(offset)) return;
  headers_ += message.headers.size();
  messages[offset] = std::move(message);
  ++count_;
  bytes_ += size;
  while (count_ > limit_ || bytes_ > max_total_bytes || headers_ > max_total_headers) {
    bounded_by_ = count_ > limit_ ? "limit" : "size";
    passed_over_.insert(remove(newest_).partition);
  }
}

PeekedMessage PeekSelection::remove(bool oldest) {
  const auto rank = [&](const auto& partition) {
    return std::pair((oldest ? *partition.second.begin() : *partition.second.rbegin()).second.time,
                     partition.first);
  };
  const auto from = oldest ? std::ranges::min_element(partitions_, {}, rank)
                           : std::ranges::max_element(partitions_, {}, rank);
  auto& messages = from->second;
  PeekedMessage message =
      std::move(messages.extract(oldest ? messages.begin() : std::prev(messages.end())).mapped());
  if (messages.empty()) partitions_.erase(from);
  --count_;
  bytes_ -= size_of(message);
  headers_ -= message.headers.size();
  return message;
}

std::vector<PeekedMessage> PeekSelection::take() {
  std::vector<PeekedMessage> messages;
  while (count_ > 0) messages.push_back(remove(true));
  return messages;
}

}  // namespace tenantry
