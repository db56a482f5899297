// The admin API: who is asking, whether the role allows it, and which handler answers.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "control/api/api_services.h"
#include "control/inspect/peek_queue.h"
#include "control/login/sign_in.h"
#include "http/message.h"

namespace tenantry {

/// `serve` is called on one thread, and its jobs run on any.
class AdminApi {
 public:
  explicit AdminApi(const ApiServices& context)
      : context_(context), jwts_(context.data_plane), sign_in_(jwts_, context.data_plane.quotas().logins) {}

  /// Does not block. Only an operator's request becomes a job, so unauthenticated ones never wait in the
  /// queues.
  HttpOutcome serve(const HttpRequest& request);
  static bool takes_upload(const HttpRequest& head);

 private:
  const Operator& authenticate(const Config& config, const HttpRequest& request);
  /// `jwt` is null for an operator of the files.
  HttpReply answer(const HttpRequest& request, const JwtClaims* jwt);
  HttpReply dispatch(const std::shared_ptr<const EffectiveConfig>& effective, const Operator& who,
                     const HttpRequest& request);
  /// Counts a request as under way until the result is dropped.
  std::shared_ptr<void> enter(const Operator& who, bool plans);

  const ApiServices context_;
  JwtOperators jwts_;
  SignIn sign_in_;
  std::mutex mutex_;
  std::map<std::string, int> under_way_;  // by tenant, for tenants' operators; else the plans
  // These two are for `authenticate` alone, which has one thread.
  std::deque<TokenDigest> wrong_tokens_;  // the latest
  std::set<TokenDigest> proven_tokens_;   // accepted before, and too long to be guessed
  PeekQueue peeks_;                       // last, since the requests in it count among those under way
};

}  // namespace tenantry
