#include "jsonschema/formats.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <chrono>
#include <map>

namespace tenantry::json_schema {
namespace {

bool is_date(const std::string& text) {
  static const RE2 shape(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  return RE2::FullMatch(text, shape, &year, &month, &day) &&
         (std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok();
}

bool is_time(const std::string& text) {
  static const RE2 shape(R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d))");
  return RE2::FullMatch(text, shape);
}

bool is_date_time(const std::string& text) {
  const size_t between = text.find_first_of("Tt");
  return between != std::string::npos && is_date(text.substr(0, between)) &&
         is_time(text.substr(between + 1));
}

template <int family>
bool is_address(const std::string& text) {
  in6_addr address{};
  return text.find('\0') == std::string::npos && inet_pton(family, text.c_str(), &address) == 1;
}

bool is_hostname(const std::string& text) {
  constexpr size_t longest = 253;
  static const RE2 shape(R"(([[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?(\.|$))+)");
  return text.size() <= longest && RE2::FullMatch(text, shape);
}

bool is_email(const std::string& text) {
  static const RE2 shape(R"([\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*@(.+))");
  std::string host;
  return RE2::FullMatch(text, shape, &host) && is_hostname(host);
}

bool is_uri_reference(const std::string& text) {
  static const RE2 shape(R"(([\w.~:/?#\[\]@!$&'()*+,;=-]|%[[:xdigit:]]{2})*)");
  return RE2::FullMatch(text, shape);
}

bool is_uri(const std::string& text) {
  static const RE2 scheme(R"(^[[:alpha:]][[:alnum:]+.-]*:)");
  return RE2::PartialMatch(text, scheme) && is_uri_reference(text);
}

bool is_uuid(const std::string& text) {
  static const RE2 shape(R"([[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})");
  return RE2::FullMatch(text, shape);
}

}  // namespace

FormatCheck find_format(const std::string& name) {
  static const std::map<std::string, FormatCheck> formats{{"date", is_date},
                                                          {"time", is_time},
                                                          {"date-time", is_date_time},
                                                          {"ipv4", is_address<AF_INET>},
                                                          {"ipv6", is_address<AF_INET6>},
                                                          {"hostname", is_hostname},
                                                          {"email", is_email},
                                                          {"uri", is_uri},
                                                          {"uri-reference", is_uri_reference},
                                                          {"uuid", is_uuid}};
  const auto found = formats.find(name);
  return found == formats.end() ? nullptr : found->second;
}

}  // namespace tenantry::json_schema
