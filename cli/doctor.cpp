// Tries what `serve` would need, changes nothing, and says how to fix what fails.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iostream>
#include <list>
#include <set>

#include "cli/commands.h"
#include "cli/doctor.h"
#include "cluster/admin/log_dirs.h"
#include "cluster/admin/offsets.h"
#include "cluster/admin/rights.h"
#include "control/billing/usage_topics.h"
#include "control/state/state_topic.h"
#include "control/usage/demand_topic.h"
#include "protocol/frame.h"
#include "tenancy/topics/storage_quota.h"

namespace tenantry {
namespace {

std::string fix_for_connection(std::string_view cause, std::string_view address_fix) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> fixes{{
      {"token_url", "correct token_url, token_ca, client_id, client_secret or scope in the cluster's sasl"},
      {"AWS credentials", "give the proxy a role or keys, in one of the places that docs/security.md lists"},
      {"not resolve", "correct the name, or this host's DNS"},
      {"not yet valid", "check this host's clock, and the dates of the broker's certificate"},
      {"does not offer", "set the cluster's sasl.mechanism to one that the broker offers"},
      {"login", "correct the username, password or token in the cluster's sasl, or add the account to Kafka"},
      {"mismatch", "use a name that the broker's certificate holds, or give it a certificate for this one"},
      {"alert", "set tls.certificate and tls.key on the cluster to a pair that the broker trusts"},
      {"certificate",
       "set the cluster's tls.ca to the authority that signed the broker's certificate, which must be in "
       "date"},
      {"Kafka's protocol", "use the port of one of the broker's listeners"},
  }};
  for (const auto& [sign, fix] : fixes) {
    if (cause.find(sign) != std::string_view::npos) return std::string(fix);
  }
  return std::string(address_fix);
}

struct Endpoint {
  std::string role;
  HostPort address;
};

class ClusterCheck {
 public:
  ClusterCheck(Diagnosis& report, const Config& config, const ClusterConfig& cluster)
      : report_(report),
        config_(config),
        cluster_(cluster),
        admin_(std::make_shared<const Upstream>(cluster)) {
    for (const Namespace& space : config.policy->spec().namespaces) {
      if (!space.active || std::ranges::find(space.clusters, cluster.name) == space.clusters.end()) continue;
      spaces_.push_back(&space);
      has_relay_ |= std::ranges::any_of(space.ontologies, &Ontology::is_relayed);
    }
  }

  /// Fills in the brokers as soon as it knows them.
  void run(ClusterView& view) {
    std::vector<Endpoint> endpoints;
    endpoints.reserve(cluster_.bootstrap.size());
    for (const HostPort& address : cluster_.bootstrap) endpoints.push_back({"bootstrap", address});
    if (reach(endpoints,
              "check that Kafka runs there and that this host can reach it, or correct the cluster's "
              "bootstrap") == 0)
      return;
    const Value metadata = admin_.call(Api::metadata, metadata_request(false));
    for (const Value& broker : metadata["Brokers"].items())
      view.brokers[static_cast<int32_t>(broker["NodeId"].number())].address = address_in(broker);
    endpoints.clear();
    for (const auto& [id, broker] : view.brokers)
      endpoints.push_back({fmt::format("broker {} at", id), broker.address});
    reach(endpoints,
          "start the broker, or set its advertised.listeners to an address that this host can reach");
    check_rights();
    check_broker_settings(view.brokers.size());
    if (holds_state()) check_state_topic(config_.state->topic);
    if (holds_state() && config_.usage) check_usage_topics(*config_.usage);
    if (config_.usage) check_storage();
  }

 private:
  bool holds_state() const { return config_.state && config_.state->cluster == cluster_.name; }

  /// Tries them all at once, so that silent ones cost one time-out together. Gives how many answer.
  size_t reach(const std::vector<Endpoint>& endpoints, std::string_view address_fix) {
    const std::shared_ptr<const Upstream>& upstream = admin_.upstream();
    ConnectionPool pool;
    std::list<BrokerCall> owned;
    std::vector<BrokerCall*> calls;
    calls.reserve(endpoints.size());
    const BrokerRequest request{.api = Api::metadata, .body = metadata_request(false)};
    for (const Endpoint& endpoint : endpoints)
      calls.push_back(&owned.emplace_back(upstream, pool, std::vector{endpoint.address}, request));
    run_calls(calls, nullptr);
    size_t answers = 0;
    for (size_t index = 0; index < calls.size(); ++index) {
      const auto& [role, address] = endpoints[index];
      const auto faults = calls[index]->faults();
      if (faults.empty()) {
        ++answers;
        upstream->round_trips.note_answer(address, calls[index]->take().round_trip);
        Diagnosis::pass(
            fmt::format("{} {} answers{}{}", role, address.text(), cluster_.tls ? " over TLS" : "",
                        cluster_.sasl ? " and takes the " + cluster_.sasl->mechanism + " login" : ""));
        continue;
      }
      upstream->round_trips.note_failure(address);
      const std::string& cause = faults.front().second;
      report_.fail_with_advice(fmt::format("{} {}: {}", role, address.text(), cause),
                               fix_for_connection(cause, address_fix));
    }
    return answers;
  }

  /// Each right that is lacking, with the names that need it.
  std::map<Right, std::vector<std::string>> lacking_rights() {
    std::map<Right, std::vector<std::string>> lacking;
    const auto note = [&](const std::vector<Right>& rights, const std::string& name,
                          const std::set<std::string>& only = {}) {
      for (const Right& right : rights) {
        if (only.empty() || only.contains(right.operation)) lacking[right].push_back(name);
      }
    };
    note(lacking_on_cluster(admin_), "itself");
    for (const Namespace* space : spaces_) {
      note(lacking_on_topic(admin_, unused_name(space->prefix)), space->prefix + '*');
      note(lacking_on_ids(admin_, space->prefix), space->prefix + '*');
      for (const Ontology& ontology : space->ontologies) {
        for (const std::string& topic : ontology.topics())
          note(lacking_on_topic(admin_, topic), topic, {"Read", "Write", "Create"});
      }
    }
    if (holds_state())
      note(lacking_on_topic(admin_, config_.state->topic), config_.state->topic,
           {"Read", "Write", "Create", "AlterConfigs"});
    if (holds_state() && config_.usage) {
      const std::string topic = demand_topic_of(*config_.state);
      note(lacking_on_topic(admin_, topic), topic, {"Read", "Write", "Create"});
      for (const std::string& kept : {config_.usage->topic, config_.usage->pages_topic()})
        note(lacking_on_topic(admin_, kept), kept, {"Read", "Write", "Create", "AlterConfigs"});
    }
    if (config_.state || has_relay_)
      note(lacking_on_ids(admin_, "_tenantry."), "_tenantry*", {"Read", "Write"});
    return lacking;
  }

  void check_rights() {
    const auto lacking = lacking_rights();
    if (lacking.empty()) return Diagnosis::pass("the service account has every right that it needs");
    // A sidecar's account is meant to have no more than its one application needs.
    const bool is_sidecar = !config_.state && !has_relay_ &&
                            std::ranges::none_of(config_.listeners, [](const ListenerConfig& listener) {
                              return listener.fixed_client.empty();
                            });
    const bool is_optional =
        is_sidecar && !(lacking.contains({"topic", "Read"}) && lacking.contains({"topic", "Write"}));
    const bool has_username = cluster_.sasl && !cluster_.sasl->username.empty();
    const std::string account = has_username                    ? cluster_.sasl->username
                                : cluster_.tls || cluster_.sasl ? "ACCOUNT"
                                                                : "ANONYMOUS";
    for (const auto& [right, names] : lacking) {
      const std::string text =
          fmt::format("the service account lacks {} on {} {}{}", right.operation, right.resource,
                      names.front(), names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
      std::string scope = right.resource == "cluster" ? "" : " '*'";
      if (const std::string prefix = names.front().substr(0, names.front().size() - 1);
          is_sidecar && !scope.empty() && !prefix.empty())
        scope = ' ' + prefix + " --resource-pattern-type prefixed";
      const std::string fix =
          fmt::format("kafka-acls.sh --add --allow-principal User:{} --{}{} --operation {}", account,
                      right.resource, scope, right.operation);
      is_optional ? Diagnosis::warn(text, fix) : report_.fail(text, fix);
    }
  }

  /// Kafka's defaults want three brokers, and with fewer its coordinators never start.
  void check_broker_settings(size_t brokers) {
    const std::string offsets = "offsets.topic.replication.factor";
    const std::string transactions = "transaction.state.log.replication.factor";
    const std::string session = "group.min.session.timeout.ms";
    constexpr size_t relay_session_ms = 6000;
    for (const auto& [name, text] : broker_settings(admin_, {offsets, transactions, session})) {
      size_t value = 0;
      std::from_chars(text.data(), text.data() + text.size(), value);
      if (name == session) {
        if (has_relay_ && value > relay_session_ms)
          report_.fail(fmt::format("{} is {}, so the relay cannot join its group", name, value),
                       fmt::format("set it to {} or less on the brokers", relay_session_ms));
        continue;
      }
      if (value <= brokers) continue;

      const std::string topic = name == offsets ? "__consumer_offsets" : "__transaction_state";
      if (admin_.all_topics().contains(topic)) continue;
      const std::string fault = fmt::format("{} is {} with {} broker(s), so no {} can start", name, value,
                                            brokers, name == offsets ? "group" : "transaction");
      const std::string fix =
          fmt::format("add brokers, or set it{} to {} on the brokers",
                      name == offsets ? "" : " and transaction.state.log.min.isr", brokers);
      name == offsets || holds_state() || has_relay_ ? report_.fail(fault, fix) : Diagnosis::warn(fault, fix);
    }
  }

  void check_state_topic(const std::string& topic) {
    const std::string subject = "the state topic " + topic;
    try {
      const std::vector<Value> found = admin_.describe_topics({topic});
      if (found.empty()) return Diagnosis::pass(subject + " does not exist yet; the proxy will create it");
      open_state_topic(admin_, topic, false);
      if (list_offsets(admin_, found, at_end).empty())
        return report_.fail(subject + " has no leader that answers", "start the brokers that hold it");
      Diagnosis::pass(subject + " is compacted, and has one partition and a leader");
    } catch (const std::runtime_error& error) {
      report_.fail_with_advice(
          subject + ": " + error.what(),
          "mend the topic and the account's rights on it, or name another as [state] topic");
    }
  }

  void check_usage_topics(const UsageConfig& usage) {
    try {
      for (const std::string& topic : {usage.topic, usage.pages_topic()})
        open_usage_topic(admin_, topic, false);
      Diagnosis::pass("the usage topics are compacted, or the proxy will create them");
    } catch (const std::runtime_error& error) {
      report_.fail_with_advice(
          std::string("the usage topics: ") + error.what(),
          "mend them and the account's rights on them, or name another as [usage] topic");
    }
  }

  void check_storage() {
    DiskUse use = measure_disks(admin_);
    use.refusals.merge(use.faults);
    if (use.refusals.empty()) return Diagnosis::pass("the brokers tell how much each topic stores");
    const std::string fault = "storage is unknown: " + use.refusals.begin()->second;
    const std::string fix =
        "give the account Describe on the cluster, if its provider allows DescribeLogDirs";
    const SharedSpec& spec = config_.policy->spec();
    // A namespace that is made live gets the defaults, and its tenant's quota.
    const auto limits = [](const Quota& quota) {
      return quota.stored_bytes.value_or(unlimited) != unlimited;
    };
    if (std::ranges::none_of(spaces_, [](const Namespace* space) { return limits_storage(*space); }) &&
        std::ranges::none_of(spec.tenants, [&](const auto& tenant) { return limits(tenant.second.quota); }) &&
        !limits(spec.default_quota) && !limits(spec.default_tenant_quota))
      return Diagnosis::warn(fault, fix);
    report_.fail("the quota stored_bytes cannot hold, since " + fault, fix + "; or remove that quota");
  }

  Diagnosis& report_;
  const Config& config_;
  const ClusterConfig& cluster_;
  ClusterAdmin admin_;
  std::vector<const Namespace*> spaces_;
  bool has_relay_ = false;
};

}  // namespace

Exit run_doctor(const std::filesystem::path& file) {
  const LoadResult loaded = load_or_print_faults(file);
  if (!loaded.config) return Exit::bad_input;
  start_log("error");
  const Config& config = *loaded.config;
  Diagnosis report;
  std::map<std::string, ClusterView> views;
  for (const ClusterConfig& cluster : config.clusters) {
    Diagnosis::heading("cluster " + cluster.name);
    ClusterView& view =
        views.emplace(cluster.name, ClusterView{.features = new_response(Api::api_versions)}).first->second;
    try {
      ClusterCheck(report, config, cluster).run(view);
    } catch (const std::runtime_error& error) {
      report.fail(std::string("the checks could not finish: ") + error.what(),
                  "see the brokers' logs, and run doctor again");
    }
  }
  for (const OAuthConfig& oauth : config.oauth) check_issuer(report, oauth);
  check_placement(report, config, views);
  check_listeners(report, config, views);
  if (report.failures() == 0) std::cout << "\nEvery check passed.\n";
  if (report.failures() > 0) std::cout << fmt::format("\n{} of the checks failed.\n", report.failures());
  return report.failures() == 0 ? Exit::done : Exit::failed;
}

}  // namespace tenantry
