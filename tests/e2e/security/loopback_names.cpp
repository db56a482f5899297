// Preloaded into clients, so that every name under .test is this machine with no change to /etc/hosts.
#include <dlfcn.h>
#include <netdb.h>

#include <string_view>

extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  const bool is_ours = host != nullptr && std::string_view(host).ends_with(".test");
  return real(is_ours ? "127.0.0.1" : host, service, hints, found);
}
