// The port that stands before the schema registry: logins, quotas and limits, and what operators are told.
#pragma once

#include <memory>

#include "http/server.h"
#include "schemas/answer.h"
#include "schemas/logins.h"

namespace tenantry::schemas {

/// Thread-safe. It has threads of its own, and no worker ever waits for it.
class FrontDoor {
 public:
  /// Throws std::runtime_error if it cannot listen.
  FrontDoor(DataPlane& data_plane, const std::shared_ptr<const Config>& config);
  ~FrontDoor() { stop(); }

  /// Takes up the settings of a config that has been put in force.
  void follow(const std::shared_ptr<const Config>& config);
  SchemaTraffic traffic() const;
  /// Requests under way get an answer that clients retry.
  void stop();

 private:
  struct Backend {
    std::shared_ptr<const Config> config;
    std::optional<TlsContext> tls;
    std::shared_ptr<Registry> registry;
    std::shared_ptr<SourceCache> sources;
  };
  using Ticket = std::shared_ptr<const void>;
  /// A request that has been admitted. It keeps to the registry of that moment.
  struct Job {
    Ticket ticket;
    std::shared_ptr<const Backend> backend;
    RegistryCalls calls;
  };

  std::shared_ptr<const Backend> backend() const;
  HttpOutcome serve(const HttpRequest& request);
  /// The client under the policy that is in force now, or the reply that turns it away.
  std::variant<Principal, HttpReply> find_principal(const Credential& credential, const std::string& address);
  std::variant<HttpReply, HttpJob> admit(const Credential& credential, const std::string& address,
                                         size_t body_size, std::optional<int64_t> id);
  /// Null if the home has too many requests under way.
  Ticket enter(const std::string& home, size_t body_size);
  /// Whether each of the home's requests under way has a thread, so that none waits in a queue.
  bool has_threads_for(const std::string& home) const;
  HttpReply run(const Credential& credential, const HttpRequest& request, Job& job);
  void record(const Principal& principal, const std::string& address, const Answer& made);

  DataPlane& data_plane_;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const Backend> backend_;
  TrafficCounters::OfWorker* usage_ = nullptr;  // the mutex makes its writers one
  TextMap<size_t> under_way_;
  size_t all_under_way_ = 0;
  SchemaTraffic traffic_;
  Logins logins_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace tenantry::schemas
