#include "base/platform/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace heddle::platform {

MemoryFile::MemoryFile(const char* name, std::string_view bytes) : file_(memfd_create(name, MFD_CLOEXEC)) {
  if (!file_ || write(file_.number(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) {
    fail(Status::OperatingSystem, "cannot hold {} in memory: {}", name, std::strerror(errno));
  }
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", file_.number()); }

}  // namespace heddle::platform
