#include "config/document/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

/// The fewest insertions, deletions, substitutions and swaps of neighbours that turn one word into the other.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string Place::seen_from(const Place& other) const {
  return file == other.file ? fmt::format("line {}", line) : fmt::format("{}:{}", file->path.string(), line);
}

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text));
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lower = lower_case(word.substr(0, max_topic_length));
  std::string_view best;
  size_t best_distance = std::max<size_t>(1, lower.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    const size_t distance = edit_distance(lower, lower_case(candidate));
    if (distance < best_distance) std::tie(best, best_distance) = std::pair(candidate, distance);
  }
  if (!best.empty() || lower.size() < 4) return best;
  // A word cut short or run on, such as "cert" or "bootstrap_servers".
  const auto overlapping = std::ranges::find_if(candidates, [&](std::string_view candidate) {
    return candidate.starts_with(lower) || (candidate.size() >= 4 && lower.starts_with(candidate));
  });
  return overlapping == candidates.end() ? best : *overlapping;
}

const PolicyFile& Report::add_file(std::filesystem::path path) {
  add_source(path);
  return files_.emplace_back(PolicyFile{std::move(path), files_.size()});
}

void Report::fault_in_reading(const Place& place, std::string message) {
  read_every_file_ = false;
  fault(place, std::move(message));
}

void Report::fault_of_absence(const Place& place, std::string message) {
  if (read_every_file_) fault(place, std::move(message));
}

std::string Report::suggest(std::string_view word, std::span<const std::string_view> candidates,
                            std::string_view advice) const {
  // Comparing each of very many faults with each of very many names would take quadratic time.
  constexpr size_t most_comparisons = 200'000;
  const bool affordable = candidates.size() < 100 || faults_.size() * candidates.size() < most_comparisons;
  const std::string_view guess = affordable ? nearest(word, candidates) : std::string_view{};
  return guess.empty() ? fmt::format("; {}", advice) : fmt::format("; did you mean {}?", printable(guess));
}

std::vector<std::string> Report::in_order(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.place.file->order, finding.place.line, finding.place.column);
  });
  std::vector<std::string> lines;
  lines.reserve(findings.size());
  for (const auto& [place, message, others] : findings) {
    lines.push_back(
        fmt::format("{}:{}:{}: {}", place.file->path.string(), place.line, place.column, message));
  }
  return lines;
}

std::vector<Fault> Report::take_faults(std::string_view object, const std::string& tenant) {
  std::vector<Fault> taken;
  taken.reserve(faults_.size());
  for (Finding& finding : faults_) {
    finding.others.insert(tenant);
    taken.push_back({fmt::format("{}: {}", object, finding.message), std::move(finding.others)});
  }
  faults_.clear();
  return taken;
}

LoadResult Report::finish() {
  std::ranges::sort(sources_);
  sources_.erase(std::unique(sources_.begin(), sources_.end()), sources_.end());
  return {nullptr, in_order(std::move(faults_)), in_order(std::move(warnings_)), std::move(sources_)};
}

}  // namespace tenantry
