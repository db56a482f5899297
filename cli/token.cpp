#include "tenancy/token.h"

#include <iostream>

#include "base/text.h"
#include "cli/command.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

/// Parts may hold hyphens, so any way to read three of them will do.
bool is_full_login(std::string_view login) {
  constexpr auto npos = std::string_view::npos;
  for (size_t first = login.find('-'); first != npos; first = login.find('-', first + 1)) {
    if (!is_valid_part(login.substr(0, first))) continue;
    for (size_t second = login.find('-', first + 1); second != npos; second = login.find('-', second + 1)) {
      if (is_valid_part(login.substr(first + 1, second - first - 1)) &&
          is_valid_part(login.substr(second + 1))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Exit run_token_new(const Arguments& arguments) {
  const std::string login = arguments.text("LOGIN");
  if (!is_full_login(login)) {
    std::cerr << "tenantry: " << printable(login)
              << " is not a full login; write name-vertical-tenant, such as "
                 "billing-default-public, each part 1 to 64 of A-Z a-z 0-9 _ -\n";
    return Exit::bad_input;
  }
  const std::string token = random_token();
  std::cout << token << '\n' << make_verifier(login, token) << '\n';
  return Exit::done;
}

}  // namespace tenantry
