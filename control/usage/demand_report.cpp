// A record is in Kafka's flexible encoding: a version, the span, the topics, and then accounts to its end.
#include "control/usage/demand_report.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "protocol/wire.h"

namespace tenantry {
namespace {

constexpr int8_t format_version = 1;
constexpr size_t most_bytes = 950'000;

constexpr uint8_t bit_for(QuotaType type) {
  return static_cast<uint8_t>(1U << static_cast<unsigned>(type));
}

/// As a float, which is exact for counts and close enough for bytes.
void write_amount(Writer& writer, int64_t amount) {
  writer.number(std::bit_cast<int32_t>(static_cast<float>(amount)));
}

int64_t read_amount(Reader& reader, bool may_fall = false) {
  constexpr float most = 1e15F;
  const auto amount = std::bit_cast<float>(reader.number<int32_t>());
  if (!(std::abs(amount) <= most) || (amount < 0 && !may_fall)) reader.fail("an amount is out of range");
  return reader.ok() ? static_cast<int64_t>(amount) : 0;
}

void write_account(Writer& writer, const AccountKey& key, const AccountDemand& demand) {
  // Most are in the tenant that their home's id starts with.
  writer.string(key.tenant == tenant_in(key.home) ? std::string_view() : key.tenant, true);
  writer.string(key.home, true);
  writer.string(key.login, true);
  writer.varint(static_cast<size_t>(demand.connections));
  uint8_t used = 0;
  uint8_t held = 0;
  for (const QuotaType type : quota_types) {
    if (demand.used[type] != 0) used |= bit_for(type);
    if (demand.was_held[type]) held |= bit_for(type);
  }
  writer.number(used);
  writer.number(held);
  for (const QuotaType type : quota_types) {
    if (demand.used[type] != 0) write_amount(writer, demand.used[type]);
  }
}

void read_account(Reader& reader, DemandReport& report) {
  AccountKey key{std::string(reader.string(true)), std::string(reader.string(true)),
                 std::string(reader.string(true))};
  if (key.tenant.empty()) key.tenant = tenant_in(key.home);
  if (key.tenant.empty()) reader.fail("an account has no tenant");
  AccountDemand& demand = report.accounts[std::move(key)];
  demand.connections = reader.varint();
  const auto used = reader.number<uint8_t>();
  const auto held = reader.number<uint8_t>();
  for (const QuotaType type : quota_types) {
    if ((used & bit_for(type)) != 0) demand.used[type] = read_amount(reader, is_per_minute(type));
    demand.was_held[type] = (held & bit_for(type)) != 0;
  }
}

void write_weightiest(Writer& writer, const DemandReport& report, const Policy& policy) {
  struct Ranked {
    std::tuple<bool, Scope, int64_t> weight;
    const AccountKey* key;
    const AccountDemand* demand;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(report.accounts.size());
  for (const auto& [key, demand] : report.accounts) {
    const int64_t bytes = demand.used[QuotaType::produce] + demand.used[QuotaType::fetch];
    ranked.push_back({{has_shared_quota(quota_of(policy, key)), key.scope(), bytes}, &key, &demand});
  }
  std::ranges::sort(ranked, std::greater<>(), &Ranked::weight);
  for (const Ranked& one : ranked) {
    if (writer.position() >= most_bytes) return;
    write_account(writer, *one.key, *one.demand);
  }
}

}  // namespace

bool has_shared_quota(const Quota& quota) {
  return quota.connections || std::ranges::any_of(quota_types, [&](QuotaType type) {
           return (quota.*member_for(type)).has_value();
         });
}

std::string encode_report(const DemandReport& report, const Policy& policy) {
  std::string record;
  Writer writer(record);
  writer.number(format_version);
  writer.varint(static_cast<size_t>(std::clamp<int64_t>(report.span.count(), 1, INT32_MAX)));
  writer.count(report.topics.topics().size(), true);
  for (const auto& [name, bytes] : report.topics.topics()) {
    writer.string(name, true);
    write_amount(writer, bytes.produced);
    write_amount(writer, bytes.fetched);
  }
  const size_t start = writer.position();
  for (const auto& [key, demand] : report.accounts) write_account(writer, key, demand);
  if (record.size() > most_bytes) {
    writer.truncate(start);
    write_weightiest(writer, report, policy);
  }
  return record;
}

DemandReport decode_report(std::string_view record) {
  Reader reader(record);
  if (reader.number<int8_t>() != format_version) reader.fail("it is in no format that this release knows");
  DemandReport report{std::chrono::milliseconds(reader.varint())};
  if (report.span.count() == 0) reader.fail("it covers no time");
  for (size_t left = reader.count(true); left > 0 && reader.ok(); --left) {
    const std::string_view name = reader.string(true);
    report.topics.add(name, {read_amount(reader), read_amount(reader)});
  }
  while (reader.ok() && reader.left() > 0) read_account(reader, report);
  if (!reader.ok()) throw std::runtime_error(reader.fault());
  return report;
}

}  // namespace tenantry
