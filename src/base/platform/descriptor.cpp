#include "base/platform/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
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

bool Descriptor::write(std::string_view bytes, uint64_t size) const {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace heddle::platform
