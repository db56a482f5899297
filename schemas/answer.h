// Answers one request of a client that has logged in. Its only I/O is the calls to the registry.
#pragma once

#include "http/message.h"
#include "schemas/reach.h"
#include "tenancy/principal.h"

namespace tenantry::schemas {

struct Answer {
  enum class Result : uint8_t { ok, rejected, refused, throttled, failed };

  HttpReply reply;
  Result result = Result::ok;
  // For the audit log:
  std::string api{};
  std::string name{};  // the subject, as the client wrote it
  bool has_changed = false;
  Refusal cause{};  // of `refused` and `failed`
};

inline constexpr std::array<std::string_view, 5> result_names{"ok", "rejected", "refused", "throttled",
                                                              "failed"};

Answer answer(const Principal& principal, const HttpRequest& request, RegistryCalls& calls,
              SourceCache& sources);
/// The id, if this is the look-up that consumers wait for.
std::optional<int64_t> id_looked_up(const HttpRequest& request);
/// Sends at once the calls that `answer` will make for that look-up. It decides nothing, and does not block.
void start_look_up(int64_t id, const std::string& home, RegistryCalls& calls, SourceCache& sources);
/// For a sidecar, whose gateway makes every check.
Answer pass_to_gateway(const HttpRequest& request, RegistryCalls& calls);

/// In the registry's form.
HttpReply error_in_form(Code code, std::string_view message);

}  // namespace tenantry::schemas
