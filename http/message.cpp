#include "http/message.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

std::string decoded(std::string_view text, bool plus_is_space) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += plus_is_space && text[at] == '+' ? ' ' : text[at];
      continue;
    }
    std::string digits(text.substr(at + 1, 2));
    std::ranges::transform(digits, digits.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const std::string byte = from_hex(digits).value_or("");
    if (byte.size() != 1)
      throw ApiError(Status::bad_request, "a % in the URL is not followed by two hex digits");
    plain += byte;
    at += 2;
  }
  return plain;
}

/// Takes what stands before the next separator off the text.
std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view piece = text.substr(0, end);
  text.remove_prefix(end == npos ? text.size() : end + 1);
  return piece;
}

}  // namespace

Target parse_target(std::string_view target) {
  if (!target.starts_with('/')) throw ApiError(Status::bad_request, "the request's path must start with /");
  Target parsed;
  for (std::string_view path = take_until(target, '?').substr(1); !path.empty();) {
    parsed.path.push_back(decoded(take_until(path, '/'), false));
  }
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    if (value.empty()) continue;
    const std::string name = decoded(take_until(value, '='), true);
    if (!parsed.query.emplace(name, decoded(value, true)).second) {
      throw ApiError(Status::bad_request, "the parameter " + printable(name) + " is given twice");
    }
  }
  return parsed;
}

HttpReply error_reply(Status status, std::string_view message) {
  constexpr size_t longest = 8'192;
  std::string line(message.substr(0, longest));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == '\x7f'; }, ' ');
  return {status, "application/json", text_of({{"error", line}}) + '\n',
          status == Status::unauthorized ? "WWW-Authenticate: Bearer\r\n" : ""};
}

}  // namespace tenantry
