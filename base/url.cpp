#include "base/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

namespace tenantry {

std::variant<Url, std::string> split_url(const std::string& text) {
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; }))
    return "the URL has a character that must be percent-encoded";
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  switch (
      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME | CURLU_DISALLOW_USER)) {
    case CURLUE_OK: break;
    case CURLUE_USER_NOT_ALLOWED: return "the URL has a user name";
    case CURLUE_NO_HOST: return "the URL has no host";
    case CURLUE_BAD_PORT_NUMBER: return "the URL has a bad port";
    default: return "the URL is malformed";
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owned(value, curl_free);
    return std::string(value != nullptr ? value : "");
  };
  const std::string port = part(CURLUPART_PORT);
  if (port == "0") return "the URL has a bad port";
  return Url{part(CURLUPART_SCHEME), part(CURLUPART_HOST),
             static_cast<uint16_t>(port.empty() ? 0 : std::stoi(port))};
}

}  // namespace tenantry
