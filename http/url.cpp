#include "http/url.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>
#include <stdexcept>

#include "base/text.h"
#include "base/url.h"
#include "http/api_error.h"

namespace tenantry {

namespace urls = boost::urls;

HttpUrl parse_url(std::string_view text) {
  const bool is_tls = text.starts_with("https://");
  if (!is_tls && !text.starts_with("http://")) throw std::runtime_error("the URL is not http or https");
  const std::variant<Url, std::string> split = split_url(std::string(text));
  if (const std::string* fault = std::get_if<std::string>(&split)) throw std::runtime_error(*fault);
  const Url& url = std::get<Url>(split);
  const uint16_t usual_port = is_tls ? 443 : 80;
  return {is_tls, url.port == 0 ? url.host : url.host + ':' + std::to_string(url.port),
          url.host.starts_with('[') ? url.host.substr(1, url.host.size() - 2) : url.host,
          url.port == 0 ? usual_port : url.port};
}

std::optional<std::string> find_url_fault(const std::string& url) {
  try {
    parse_url(url);
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

std::string percent_encode(std::string_view text) {
  return urls::encode({text.data(), text.size()}, urls::unreserved_chars);
}

std::string encode_path(const std::vector<std::string>& segments) {
  std::string text;
  for (const std::string& segment : segments) text += '/' + percent_encode(segment);
  return text;
}

std::string encode_parameters(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters)
    text += (text.empty() ? "" : "&") + name + '=' + percent_encode(value);
  return text;
}

Target parse_target(std::string_view target) {
  if (!target.starts_with('/')) throw ApiError(Status::bad_request, "the request's path must start with /");
  if (!urls::make_pct_string_view(target))
    throw ApiError(Status::bad_request, "a % in the URL is not followed by two hex digits");
  // The setters, unlike the parser, take the ^, | and braces that people leave unescaped in a pattern.
  const size_t path_size = std::min(target.find('?'), target.size());
  static const urls::url any_host("http://host");
  urls::url url = any_host;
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
