#include "base/platform/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace heddle::platform {

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number >= kLowest) return;
  number_ = fcntl(number, F_DUPFD_CLOEXEC, kLowest);
  close(number);
}

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

}  // namespace heddle::platform
