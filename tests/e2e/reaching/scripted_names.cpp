// Preloaded into the proxy, so that a test can play DNS for the names under .test.
//
// The file that SCRIPTED_NAMES names is read at each look-up. A line is a name, then its addresses, or
// `hang`, or `fail`. A name that has no line does not exist.
#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::vector<std::string> answer_for(const std::string& host) {
  const char* path = secure_getenv("SCRIPTED_NAMES");
  std::ifstream file(path != nullptr ? path : "");
  std::vector<std::string> answer;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string word;
    if (!(words >> word) || word != host) continue;
    while (words >> word) answer.push_back(word);
  }
  return answer;
}

}  // namespace

extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  const std::string name = host != nullptr ? host : "";
  if (!name.ends_with(".test") && !name.ends_with(".test.")) return real(host, service, hints, found);
  const std::vector<std::string> answer = answer_for(name);
  if (answer.empty()) return EAI_NONAME;
  if (answer.front() == "hang") usleep(40'000'000);
  if (answer.front() == "hang" || answer.front() == "fail") return EAI_AGAIN;
  // glibc frees each entry of a list by itself, so lists can be joined.
  addrinfo** end = found;
  for (const std::string& address : answer) {
    if (const int error = real(address.c_str(), service, hints, end); error != 0) return error;
    while (*end != nullptr) end = &(*end)->ai_next;
  }
  return 0;
}
