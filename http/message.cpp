#include "http/message.h"

#include <algorithm>

#include "base/json.h"

namespace tenantry {

HttpReply error_reply(Status status, std::string_view message) {
  constexpr size_t longest = 8'192;
  std::string line(message.substr(0, longest));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == '\x7f'; }, ' ');
  HttpReply reply{status, "application/json", text_of({{"error", line}}) + '\n'};
  if (status == Status::unauthorized) reply.more_headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

}  // namespace tenantry
