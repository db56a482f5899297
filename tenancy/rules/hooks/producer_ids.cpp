// Keeps producers apart on a partition. A broker knows one by its id alone, and takes any id that it is
// given.

#include <fmt/core.h>

#include <stdexcept>

#include "base/crypto.h"
#include "tenancy/rules/hooks.h"

namespace tenantry::hooks {
namespace {

/// Whether the id was handed out to the client's home. If that is unknown, it asks for the transaction, and
/// the verdict is void.
bool is_own_producer(Context& context, ClusterNameView transaction, int64_t producer_id) {
  ProducerRegistry& producers = context.environment.producers();
  const std::string home = context.principal().home().id();
  if (producers.is_of(producer_id, home)) return true;
  if (transaction.empty() || producer_id < 0) return false;
  const auto answer = context.answers.transactions.find(transaction);
  if (answer == context.answers.transactions.end()) {
    if (auto* wanted = context.look_up<TransactionLookup>()) wanted->cluster_name = ClusterName(transaction);
    return false;
  }
  if (answer->second.producer_id != producer_id) return false;
  producers.add(producer_id, home);
  return true;
}

/// A guest must not write as another tenant's producer, which would fence it or use up its sequences. And a
/// producer counts sequences for each spelling, so each must be a producer of its own to the broker.
bool keeps_producer_id(const Principal& principal, const Topic& topic, ClientNameView written) {
  return topic.space == &principal.home() &&
         (written.empty() || written == topic.local_name || principal.client().uses_cluster_names);
}

void confine_producer_id(Context& context, const BatchTarget& target, BatchHeader& batch) {
  const Principal& principal = context.principal();
  // A transaction ends under the id that its coordinator gave, so that one must stay. With a derived id the
  // broker refuses the batch, as it does any whose id is not the transaction's.
  if (batch.is_transactional()) {
    if (target.topic.space == &principal.home() ||
        is_own_producer(context, target.transaction, batch.producer_id()))
      return;
    if (context.must_rerun()) return;
    const auto answer = context.answers.transactions.find(target.transaction);
    if (answer != context.answers.transactions.end() && !answer->second.fault.empty())
      throw std::runtime_error("cannot look its transaction up: " + answer->second.fault);
  }
  const std::string_view spelling = principal.client().uses_cluster_names ? "" : target.written.text();
  batch.set_producer_id(derive_producer_id(principal.home().id(), spelling, batch.producer_id()));
}

}  // namespace

const BatchRule separate_producers{keeps_producer_id, confine_producer_id, continue_sequence};

int64_t make_producer_id(std::string_view bytes) {
  return first_own_producer_id | static_cast<int64_t>(Reader(bytes).number<uint64_t>() >> 2U);
}

int64_t derive_producer_id(std::string_view home, std::string_view spelling, int64_t id) {
  return make_producer_id(crypto::digest(Hash::sha256, fmt::format("{} {} {}", home, spelling, id)));
}

void remember_producer(Context& context, Value& response) {
  const bool transactional = !context.exchange.find_names(Kind::transaction).empty();
  if (transactional && response["ErrorCode"].error() == ErrorCode::none &&
      response["ProducerId"].number() >= 0)
    context.environment.producers().add(response["ProducerId"].number(), context.principal().home().id());
}

/// While a transaction is open, Kafka 3.9 takes its producer id under any transactional id.
Verdict require_own_producer(Context& context, Value& request) {
  const ClientNameView written(request["TransactionalId"].text());
  const OrRefusal<ClusterName> resolved =
      context.principal().resolve_id(Kind::transaction, written, Operation::write);
  const ClusterName* transaction = std::get_if<ClusterName>(&resolved);
  const OrRefusal<ClusterName> group =
      context.principal().resolve_id(Kind::group, ClientNameView(request["GroupId"].text()), Operation::read);
  if (transaction == nullptr || written.empty() || std::holds_alternative<Refusal>(group))
    return std::nullopt;  // a field's own rule refuses it
  if (is_own_producer(context, *transaction, request["ProducerId"].number())) return std::nullopt;

  const auto answer = context.answers.transactions.find(*transaction);
  if (answer != context.answers.transactions.end() && !answer->second.fault.empty())
    return Refusal{ErrorCode::coordinator_not_available, {}, answer->second.fault};
  return refuse(ErrorCode::invalid_producer_id_mapping,
                "The producer id is not that of the transactional id.");
}

}  // namespace tenantry::hooks
