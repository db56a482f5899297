#include "jsonschema/formats.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <boost/url/parse.hpp>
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

/// Not by a parser of dates, since those take far more than RFC 3339's grammar.
bool is_time(const std::string& text) {
  static const RE2 shape(
      R"(([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d)))");
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string sign;
  std::string zone_hour;
  std::string zone_minute;
  if (!RE2::FullMatch(text, shape, &hour, &minute, &second, &sign, &zone_hour, &zone_minute)) return false;
  // A leap second ends a day of UTC.
  constexpr int minutes_per_day = 24 * 60;
  const int zone = sign.empty() ? 0 : 60 * std::stoi(sign + zone_hour) + std::stoi(sign + zone_minute);
  return second < 60 || (60 * hour + minute - zone + 1) % minutes_per_day == 0;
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
  return text.size() <= longest && !text.ends_with('.') && RE2::FullMatch(text, shape);
}

bool is_email(const std::string& text) {
  static const RE2 shape(
      R"re((?:[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*|"(?:[ !#-\[\]-~]|\\[ -~])*")@(.+))re");
  static const RE2 literal(R"(\[((?i:IPv6:)?)(.*)\])");
  std::string host;
  if (!RE2::FullMatch(text, shape, &host)) return false;
  std::string tag;
  std::string address;
  if (!RE2::FullMatch(host, literal, &tag, &address)) return is_hostname(host);
  return tag.empty() ? is_address<AF_INET>(address) : is_address<AF_INET6>(address);
}

/// Boost 1.81 takes whatever follows a good authority for the path.
bool is_sound(const boost::urls::result<boost::urls::url_view>& url) {
  return url && (!url->has_authority() || url->encoded_path().empty() || url->is_path_absolute());
}

bool is_uri_reference(const std::string& text) {
  return is_sound(boost::urls::parse_uri_reference(text));
}

bool is_uri(const std::string& text) {
  return is_sound(boost::urls::parse_uri(text));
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
