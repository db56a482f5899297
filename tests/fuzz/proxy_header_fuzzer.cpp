// The PROXY header. However it is split on arrival, the verdict is the same.
#include "net/proxy_header.h"
#include "tests/fuzz/fuzzer.h"

namespace tenantry::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const std::string binary = "\r\n\r\n\0\r\nQUIT\n"s;
  return {"PROXY TCP4 192.0.2.1 192.0.2.2 1234 9092\r\n",
          "PROXY TCP6 2001:db8::1 ::1 1234 9092\r\n",
          "PROXY UNKNOWN\r\n",
          binary + "\x20\0\0\0"s,
          binary + "\x21\x11\0\x0c"s + std::string(12, '\1'),
          binary + "\x21\x21\0\x24"s + std::string(36, '\1')};
}

void run(std::string_view input) {
  using State = ProxyHeader::State;
  const ProxyHeader header = parse_proxy_header(input);
  require(header.state != State::incomplete || input.size() < max_proxy_header, "a header has no end");
  if (header.state != State::complete) return;
  require(header.size > 0 && header.size <= input.size(), "a header is longer than its bytes");
  const ProxyHeader alone = parse_proxy_header(input.substr(0, header.size));
  require(alone.state == State::complete && alone.size == header.size && alone.client == header.client,
          "what follows a header changed it");
  for (const size_t cut : {size_t{1}, header.size / 2, header.size - 1}) {
    require(parse_proxy_header(input.substr(0, cut)).state == State::incomplete,
            "part of a header got a verdict");
  }
}

}  // namespace tenantry::fuzz
