#include "base/platform/shared_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/log.h"

namespace heddle::platform {
namespace {

/// Nobody can change the size under a mapping. The seals also tell our descriptors from others.
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

}  // namespace

SharedPages SharedPages::create(uint64_t bytes) {
  Descriptor file(memfd_create("heddle-memory", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.number(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(file.number(), F_ADD_SEALS, kSeals) != 0) {
    const int error = errno;
    if (error == EMFILE) report_once("each piece of mappable memory takes a file descriptor; raise `ulimit -n`");
    fail(Status::OutOfMemory, "cannot create {} bytes of mappable memory: {}", bytes, std::strerror(error));
  }
  return {std::move(file), bytes};
}

SharedPages SharedPages::open(int descriptor) {
  Descriptor file(fcntl(descriptor, F_DUPFD_CLOEXEC, Descriptor::kLowest));
  struct stat status{};
  const int seals = fcntl(file.number(), F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals || fstat(file.number(), &status) != 0) {
    fail(Status::InvalidValue, "descriptor {} is not that of exported memory", descriptor);
  }
  return {std::move(file), static_cast<uint64_t>(status.st_size)};
}

int SharedPages::share() const {
  const int copy = fcntl(file_.number(), F_DUPFD_CLOEXEC, Descriptor::kLowest);
  if (copy < 0) fail(Status::OperatingSystem, "cannot export memory: {}", std::strerror(errno));
  return copy;
}

void SharedPages::map(uint64_t address, uint64_t bytes) const {
  if (mmap(reinterpret_cast<void*>(address), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, file_.number(), 0) ==
      MAP_FAILED) {
    fail(Status::OutOfMemory, "cannot map {} bytes at {:#x}: {}", bytes, address, std::strerror(errno));
  }
}

}  // namespace heddle::platform
