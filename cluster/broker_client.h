// The proxy's own connection to one broker. It blocks, so it is never used on an I/O thread.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cluster/upstream.h"
#include "net/channel.h"
#include "protocol/value.h"
#include "tenancy/topic_list.h"

namespace tenantry {

/// Every call throws std::runtime_error, naming the broker and the cause, when it fails.
class BrokerClient {
 public:
  /// Asked several times a second during a wait. True makes the call fail at once.
  using Abandoned = std::function<bool()>;

  /// Connects, learns the broker's versions and logs in.
  BrokerClient(std::shared_ptr<const Upstream> upstream, HostPort address, Abandoned abandoned = nullptr);

  const HostPort& address() const { return address_; }
  const std::shared_ptr<const Upstream>& upstream() const { return upstream_; }
  const ApiRanges& versions() const { return versions_; }
  bool speaks(Api api, int16_t version = -1) const;

  /// In the newest version that the broker has. A connection that has gone stale is made anew.
  Value call(Api api, const Value& request, int16_t at_most = Versions{}.max);
  /// For a request that changes something: it is never sent a second time.
  Value call_once(Api api, const Value& request);
  /// Sends another client's frame once, and waits for the reply until abandoned. The reply has no length.
  std::string forward(std::string_view frame);
  /// Asks for the versions again, and returns the whole reply.
  Value refresh_versions();

 private:
  template <typename Call>
  auto with_connection(Call call, bool may_repeat = true);
  bool is_spent();
  void connect();
  void open_socket();
  Value ask_versions();
  Value ask(Dialect dialect, const Value& request);
  Value exchange(Dialect dialect, const Value& request);
  std::string round_trip(std::string_view frame);
  std::string_view receive();
  void wait(bool to_write);

  std::shared_ptr<const Upstream> upstream_;
  HostPort address_;
  Abandoned abandoned_;
  Channel channel_;
  ApiRanges versions_;
  Clock::time_point deadline_;
  Clock::time_point renew_at_;
  int32_t correlation_id_ = 0;
  bool answered_after_versions_ = false;
};

/// A Metadata request that creates nothing: for every topic, or for none.
Value metadata_request(bool all_topics);
HostPort address_in(const Value& broker);

}  // namespace tenantry
