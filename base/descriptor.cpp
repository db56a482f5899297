#include "base/descriptor.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tenantry {

Descriptor::~Descriptor() {
  if (fd_ < 0) return;
  const int error = errno;
  ::close(fd_);
  errno = error;
}

std::string describe_errno(int error) {
  return std::generic_category().message(error);
}

}  // namespace tenantry
