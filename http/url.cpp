#include "http/url.h"

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <charconv>
#include <stdexcept>

#include "base/text.h"
#include "http/api_error.h"

namespace tenantry {

namespace urls = boost::urls;

HttpUrl parse_url(std::string_view text) {
  const bool is_tls = text.starts_with("https://");
  if (!is_tls && !text.starts_with("http://")) throw std::runtime_error("the URL is not http or https");
  const auto url = urls::parse_uri(text);
  // Boost 1.81 takes whatever follows a good authority for the path.
  if (!url || (!url->encoded_path().empty() && !url->is_path_absolute()))
    throw std::runtime_error("the URL is malformed, or has a character that must be percent-encoded");
  if (url->has_userinfo()) throw std::runtime_error("the URL has a user name");
  if (url->encoded_host().empty()) throw std::runtime_error("the URL has no host");
  // Not by `port_number`, which in Boost 1.81 wraps round.
  uint16_t port = is_tls ? 443 : 80;
  const auto digits = url->port();
  if (url->has_port() &&
      std::from_chars(digits.data(), digits.data() + digits.size(), port).ec != std::errc{})
    throw std::runtime_error("the URL has a bad port");
  return {is_tls, std::string(url->encoded_authority()), url->host_address(), port};
}

std::optional<std::string> find_url_fault(const std::string& url) {
  try {
    parse_url(url);
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

Target parse_target(std::string_view target) {
  if (!target.starts_with('/')) throw ApiError(Status::bad_request, "the request's path must start with /");
  if (!urls::make_pct_string_view(target))
    throw ApiError(Status::bad_request, "a % in the URL is not followed by two hex digits");
  // The setters, unlike the parser, take the ^, | and braces that people leave unescaped in a pattern.
  const size_t path_size = std::min(target.find('?'), target.size());
  urls::url url("http://host");
  url.set_encoded_path(target.substr(0, path_size));
  if (path_size < target.size()) url.set_encoded_query(target.substr(path_size + 1));

  Target parsed;
  for (const urls::pct_string_view segment : url.encoded_segments()) parsed.path.push_back(segment.decode());
  if (!parsed.path.empty() && parsed.path.back().empty()) parsed.path.pop_back();
  const urls::encoding_opts plus_is_space(true);
  for (const urls::param_pct_view parameter : url.encoded_params()) {
    if (parameter.key.empty() && !parameter.has_value) continue;
    const std::string name = parameter.key.decode(plus_is_space);
    if (!parsed.query.emplace(name, parameter.value.decode(plus_is_space)).second)
      throw ApiError(Status::bad_request, "the parameter " + printable(name) + " is given twice");
  }
  return parsed;
}

}  // namespace tenantry
